#include "server/grpc/stream.h"

#include <stdlib.h>

#include "base/number.h"
#include "server/grpc/inflow.h"
#include "server/grpc/outflow.h"
#include "server/http/access_log.h"

/* Its own memory, its call's and libnghttp2's. */
#define STREAM_COST (2 * KIB)
/* A client's deadline passes before the server's, which began later and was rounded up. */
#define DEADLINE_SLACK (10 * MILLISECOND)

typedef enum stream_stage {
    STREAM_HEADERS,
    STREAM_OPEN,
    STREAM_FINISHING, /* the status waits behind responses */
    STREAM_CONCLUDED, /* it has been given to libnghttp2 */
} stream_stage;

struct h2_stream {
    stream_set *set;
    list link;
    int32_t id;
    stream_stage stage;
    relay *relay;
    inflow in;
    outflow out;
    uint64_t began, granted; /* the latter: bytes for which the client has been given new room */
    size_t held;
    bool has_responded, is_cut_short;
    const char *request_id;
    char made_id[MADE_ID_SIZE + 1];
    rpc_status status;
    error_kind ending;
};

/* Each small thing is free of charge, but a connection can have very many. With no `err`, the
 * memory is there already. */
static bool set_held(h2_stream *s, size_t held, error *err) {
    stream_set *set = s->set;
    size_t total = set->held - s->held + held, owed = total - MIN(total, CONNECTION_MEMORY);
    if (err && !charge_resize(&set->charge, owed, err)) return false;
    if (owed != set->charge.size) charge_force(&set->charge, owed);
    set->held = total;
    s->held = held;
    return true;
}

static bool recount(h2_stream *s, error *err) {
    size_t metadata_size = s->relay->metadata.texts.capacity;
    return set_held(s, STREAM_COST + metadata_size + inflow_uncharged(&s->in) + s->out.uncharged,
                    err);
}

static access_record record_of(const h2_stream *s) {
    const metadata *m = &s->relay->metadata;
    return (access_record){.client = (const struct sockaddr *)&s->set->client->address,
                           .method = metadata_text(m, META_METHOD),
                           .path = metadata_text(m, META_PATH),
                           .user_agent = metadata_text(m, META_USER_AGENT),
                           .request_id = s->request_id,
                           .traceparent = metadata_bytes(m, META_TRACEPARENT),
                           .status = status_of_error(s->ending),
                           .grpc_status = rpc_status_name(s->status),
                           .received = s->in.received,
                           .sent = s->out.sent,
                           .duration = clock_now() - s->began,
                           .cut_short = s->is_cut_short};
}

/* `v` is NULL for success. */
static void note_status(h2_stream *s, const verdict *v) {
    s->stage = STREAM_CONCLUDED;
    s->status = v ? v->status : RPC_OK;
    s->ending = v ? v->error.kind : ERR_NONE;
    atomic_fetch_add_explicit(&s->set->plan->responses[s->status], 1, memory_order_relaxed);
    if (!v || !log_shows(LOG_DEBUG)) return;
    access_record record = record_of(s);
    access_log_failure(&record, &v->error);
}

typedef struct header_block {
    nghttp2_nv items[6];
    size_t count;
} header_block;

static void add_header(header_block *h, const char *name, bytes value, uint8_t flags) {
    h->items[h->count++] = (nghttp2_nv){(uint8_t *)name, (uint8_t *)value.data, strlen(name),
                                        value.size, flags | NGHTTP2_NV_FLAG_NO_COPY_NAME};
}

static bytes number_text(char room[NUMBER_ROOM], uint64_t number) {
    return (bytes){room, (size_t)(number_write_unsigned(room, number) - room)};
}

static void add_opening(header_block *h, const h2_stream *s, bytes http_status) {
    add_header(h, ":status", http_status, 0);
    add_header(h, "content-type", bytes_of("application/grpc"), NGHTTP2_NV_FLAG_NO_COPY_VALUE);
    add_header(h, "grpc-accept-encoding", bytes_of("identity,deflate,gzip"),
               NGHTTP2_NV_FLAG_NO_COPY_VALUE);
    add_header(h, "x-request-id", bytes_of(s->request_id), NGHTTP2_NV_FLAG_NO_INDEX);
}

static void conclude(h2_stream *s, unsigned http_status, const verdict *v) {
    note_status(s, v);
    header_block h = {0};
    char http_text[NUMBER_ROOM], status_text[NUMBER_ROOM];
    buffer cause = {0};
    if (!s->has_responded) add_opening(&h, s, number_text(http_text, http_status));
    add_header(&h, "grpc-status", number_text(status_text, s->status), 0);
    if (v) {
        metadata_put_message(&cause, v->error.text);
        add_header(&h, "grpc-message", buffer_view(&cause), NGHTTP2_NV_FLAG_NO_INDEX);
    }
    if (s->has_responded)
        nghttp2_submit_trailer(s->set->session, s->id, h.items, h.count);
    else
        nghttp2_submit_response(s->set->session, s->id, h.items, h.count, NULL);
    buffer_free(&cause);
}

static void give_up(h2_stream *s, const error *why) {
    relay_leave(s->relay, why);
    inflow_stop(&s->in);
    s->is_cut_short = s->out.unsent > 0;
    outflow_clear(&s->out, &s->set->spent);
    recount(s, NULL);
}

static void abort_stream(h2_stream *s, const error *why) {
    verdict v = {rpc_status_of(why->kind), *why};
    bool may_conclude = outflow_is_between(&s->out);
    give_up(s, why);
    if (may_conclude) {
        conclude(s, 200, &v);
    } else {
        note_status(s, &v);
        nghttp2_submit_rst_stream(s->set->session, NGHTTP2_FLAG_NONE, s->id, NGHTTP2_CANCEL);
    }
    s->set->wake(s->set);
}

/* Not from the callback that offers data: with its window used up, that is not called. */
static void conclude_if_sent(h2_stream *s) {
    if (s->stage == STREAM_FINISHING && s->out.unsent == 0) conclude(s, 200, s->relay->verdict);
}

/* The client gets room only for as much as has been read. */
static void after_reading(h2_stream *s) {
    if (s->in.is_open && s->in.read > s->granted)
        nghttp2_session_consume_stream(s->set->session, s->id, s->in.read - s->granted);
    s->granted = s->in.read;
    error err;
    if (recount(s, &err)) return;
    inflow_fail(&s->in, &err);
    recount(s, NULL);
}

static ssize_t offer_data(nghttp2_session *session, int32_t id, uint8_t *room, size_t most,
                          uint32_t *flags, nghttp2_data_source *source, void *context) {
    (void)session, (void)id, (void)room, (void)context;
    const h2_stream *s = source->ptr;
    if (s->out.unsent == 0) return NGHTTP2_ERR_DEFERRED;
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (s->stage == STREAM_FINISHING && s->out.unsent <= most)
        *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return (ssize_t)MIN(s->out.unsent, most);
}

void stream_send_data(h2_stream *s, size_t size) {
    while (size > 0) {
        response *sent = outflow_send(&s->out, s->set->socket, &size);
        if (!sent) break;
        list_append(&s->set->spent, &sent->link);
        inflow_note_answer(&s->in, sent->request_size, reply_size(&sent->reply));
    }
    after_reading(s);
    conclude_if_sent(s);
}

static void on_response(void *stream, response *r) {
    h2_stream *s = stream;
    outflow_add(&s->out, r);
    recount(s, NULL);
    if (s->has_responded) {
        nghttp2_session_resume_data(s->set->session, s->id);
    } else {
        header_block h = {0};
        add_opening(&h, s, bytes_of("200"));
        nghttp2_submit_response(s->set->session, s->id, h.items, h.count,
                                &(nghttp2_data_provider){{.ptr = s}, offer_data});
    }
    s->has_responded = true;
    s->set->wake(s->set);
}

static void on_finished(void *stream) {
    h2_stream *s = stream;
    s->stage = STREAM_FINISHING;
    s->set->wants_goaway |= s->relay->closes_connection;
    relay_leave(s->relay, NULL);
    inflow_stop(&s->in);
    conclude_if_sent(s);
    s->set->wake(s->set);
}

h2_stream *stream_open(stream_set *set, int32_t id) {
    static const stream_events events = {on_response, on_finished};
    h2_stream *s = xmalloc(sizeof *s);
    *s =
        (h2_stream){.set = set, .id = id, .relay = relay_create(set->client), .began = clock_now()};
    outflow_init(&s->out);
    list_append(&set->members, &s->link);
    s->relay->stream = s;
    s->relay->to_stream = &events;
    s->relay->to_call = set->plan->events;
    s->relay->service = set->plan->service;
    return s;
}

void stream_on_header(h2_stream *s, bytes name, bytes value) {
    if (s->stage == STREAM_HEADERS) metadata_add(&s->relay->metadata, name, value);
}

static void choose_request_id(h2_stream *s) {
    bytes given = metadata_bytes(&s->relay->metadata, META_REQUEST_ID);
    s->request_id = request_id_is_sane(given) ? given.data : s->made_id;
    if (s->request_id == s->made_id) id_source_next(s->set->ids, s->made_id);
}

void stream_on_headers_end(h2_stream *s) {
    if (s->stage != STREAM_HEADERS) return;
    s->stage = STREAM_OPEN;
    choose_request_id(s);
    metadata *m = &s->relay->metadata;
    error err;
    unsigned refusal = metadata_finish(m, s->set->plan->methods, &err);
    if (refusal || !recount(s, &err)) {
        conclude(s, refusal ? refusal : 200, &(verdict){rpc_status_of(err.kind), err});
        return;
    }
    s->relay->deadline = m->timeout == UINT64_MAX ? UINT64_MAX : s->began + m->timeout;
    relay_begin(s->relay);
    if (m->method) inflow_open(&s->in, s->set->plan, s->relay);
}

void stream_on_data(h2_stream *s, bytes data) {
    inflow_add(&s->in, data);
    after_reading(s);
}

message_gap stream_gap(const h2_stream *s) {
    message_gap gap = inflow_gap(&s->in);
    int32_t window = nghttp2_session_get_stream_local_window_size(s->set->session, s->id);
    gap.size = MIN(gap.size, (size_t)MAX(window, 0));
    return gap;
}

void stream_on_data_end(h2_stream *s) {
    inflow_finish(&s->in);
}

static const error *why_reset(const h2_stream *s) {
    static const error cancelled = {ERR_CANCELLED, "the client cancelled the call"};
    uint64_t timeout = s->relay->metadata.timeout, age = clock_now() - s->began;
    bool is_due = s->stage != STREAM_HEADERS && age + age / 64 + DEADLINE_SLACK >= timeout;
    return is_due ? &deadline_passed : &cancelled;
}

bool stream_close(h2_stream *s) {
    bool had_status = s->stage == STREAM_CONCLUDED;
    if (!had_status) {
        const error *why = why_reset(s);
        if (!s->request_id) choose_request_id(s);
        give_up(s, why);
        note_status(s, &(verdict){rpc_status_of(why->kind), *why});
    }
    if (s->set->plan->options->access_log) {
        access_record record = record_of(s);
        access_log_write(&record);
    }
    set_held(s, 0, NULL);
    relay_drop(s->relay);
    list_remove(&s->link);
    free(s);
    return had_status;
}

/* The request core keeps the same time, but only from the moment at which a message is whole. */
static bool check_timeout(const h2_stream *s, uint64_t now, error *err) {
    const grpc_method *m = s->relay->metadata.method;
    uint64_t timeout = s->set->plan->options->timeout;
    if (s->has_responded || (m && method_is(m, METHOD_GIVES_STREAM)) || now - s->began < timeout)
        return true;
    return error_set(err, ERR_DEADLINE, "the request %s within %g seconds (--timeout)",
                     s->in.is_open ? "did not arrive" : "was not answered", clock_seconds(timeout));
}

void streams_check(stream_set *set, bool is_blocked, uint64_t now) {
    LIST_EACH (&set->members, h2_stream, link, s) {
        error err;
        if (s->stage == STREAM_HEADERS || s->stage == STREAM_CONCLUDED) continue;
        if (now >= s->relay->deadline)
            abort_stream(s, &deadline_passed);
        else if (!check_timeout(s, now, &err) ||
                 !outflow_check(&s->out, set->plan->options, is_blocked, now, &err))
            abort_stream(s, &err);
        else
            inflow_check(&s->in, is_blocked, now);
    }
}

void streams_cut_off(stream_set *set) {
    LIST_EACH (&set->members, h2_stream, link, s)
        inflow_cut_off(&s->in);
}

void streams_abort(stream_set *set, const error *why) {
    LIST_EACH (&set->members, h2_stream, link, s)
        if (s->stage == STREAM_OPEN) abort_stream(s, why);
}

void streams_open(stream_set *set) {
    list_init(&set->members);
    list_init(&set->spent);
    charge_init(&set->charge, set->plan->connections);
}

void streams_free_spent(stream_set *set) {
    LIST_EACH (&set->spent, response, link, r)
        response_free(r);
    list_init(&set->spent);
}

void streams_close(stream_set *set) {
    LIST_EACH (&set->members, h2_stream, link, s)
        stream_close(s);
    streams_free_spent(set);
}
