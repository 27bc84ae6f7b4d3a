#include "server/grpc/session.h"

#include <endian.h>
#include <stdlib.h>

#include "base/clock.h"

/* So much is written at once: enough to spare system calls, and little to copy if it is refused. */
#define FULL_OUTBOX (256 * KIB)
/* Streams have windows of their own, and all that arrives is charged. */
#define CONNECTION_WINDOW (64 * MIB)

/* Up to here a call is refused, and beyond, its connection: one byte can repeat a header of 4 KiB.
 */
enum { MOST_HEADER_BYTES = 8 * MOST_METADATA_BYTES, MOST_HEADER_FRAMES = 16 };

/* A reset frees a place among MOST_STREAMS at once, while its request has cost some work. Expired
 * deadlines are resets too, so an honest client can make many. */
enum { RESETS_AT_ONCE = 2000, RESETS_PER_SECOND = 200 };

/* Only DATA gains by being larger than HTTP/2's usual, and libnghttp2 keeps some others whole. */
enum { FRAME_HEAD_SIZE = 9, USUAL_FRAME = 16 * KIB, LARGEST_FRAME = 4 * MIB };

static h2_stream *stream_of(nghttp2_session *library, int32_t id) {
    return nghttp2_session_get_stream_user_data(library, id);
}

static void go_away(h2_session *s, uint32_t code, const char *why) {
    if (s->has_gone_away) return;
    s->has_gone_away = true;
    nghttp2_submit_goaway(s->streams.session, NGHTTP2_FLAG_NONE, s->last_stream, code,
                          (const uint8_t *)why, why ? strlen(why) : 0);
}

void session_go_away(h2_session *s, const char *why) {
    go_away(s, NGHTTP2_NO_ERROR, why);
}

void session_warn(h2_session *s) {
    nghttp2_submit_shutdown_notice(s->streams.session);
}

static int on_frame_begin(nghttp2_session *library, const nghttp2_frame_hd *frame, void *context) {
    (void)library;
    h2_session *s = context;
    bool is_allowed = frame->length <= MOST_HEADER_BYTES;
    switch (frame->type) {
        case NGHTTP2_DATA:
            s->data_stream = frame->stream_id;
            s->data_left = frame->flags & NGHTTP2_FLAG_PADDED ? 0 : frame->length;
            return 0;
        case NGHTTP2_HEADERS: s->header_frames = s->header_bytes = 0; break;
        case NGHTTP2_CONTINUATION: is_allowed &= ++s->header_frames < MOST_HEADER_FRAMES; break;
        default: is_allowed = frame->length <= USUAL_FRAME;
    }
    s->data_stream = 0;
    s->data_left = 0;
    return is_allowed ? 0 : NGHTTP2_ERR_CALLBACK_FAILURE;
}

/* One that comes after GOAWAY is left without a stream, since its client may send it again. */
static int on_headers_begin(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    h2_session *s = context;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST || s->has_gone_away) return 0;
    s->last_stream = frame->hd.stream_id;
    s->headers_began = clock_now();
    return nghttp2_session_set_stream_user_data(library, s->last_stream,
                                                stream_open(&s->streams, s->last_stream));
}

static int on_header(nghttp2_session *library, const nghttp2_frame *frame, const uint8_t *name_data,
                     size_t name_size, const uint8_t *value_data, size_t value_size, uint8_t flags,
                     void *context) {
    (void)flags;
    h2_session *s = context;
    bytes name = {(const char *)name_data, name_size},
          value = {(const char *)value_data, value_size};
    s->header_bytes += header_size(name, value);
    if (s->header_bytes > MOST_HEADER_BYTES) return NGHTTP2_ERR_CALLBACK_FAILURE;
    h2_stream *stream = stream_of(library, frame->hd.stream_id);
    if (stream) stream_on_header(stream, name, value);
    return 0;
}

static int on_frame(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    h2_session *s = context;
    s->headers_began = 0;
    bool is_headers = frame->hd.type == NGHTTP2_HEADERS;
    h2_stream *stream = is_headers || frame->hd.type == NGHTTP2_DATA
                            ? stream_of(library, frame->hd.stream_id)
                            : NULL;
    if (stream && is_headers) stream_on_headers_end(stream);
    if (stream && frame->hd.flags & NGHTTP2_FLAG_END_STREAM) stream_on_data_end(stream);
    return 0;
}

static int on_data(nghttp2_session *library, uint8_t flags, int32_t id, const uint8_t *data,
                   size_t size, void *context) {
    (void)flags;
    h2_session *s = context;
    s->data_left -= MIN(size, s->data_left);
    s->data_end = data + size;
    h2_stream *stream = stream_of(library, id);
    if (stream) stream_on_data(stream, (bytes){(const char *)data, size});
    return nghttp2_session_consume_connection(library, size);
}

static void count_reset(h2_session *s, uint64_t now) {
    const uint64_t cost = SECOND / RESETS_PER_SECOND;
    s->resets_paid_at = MAX(s->resets_paid_at, now) + cost;
    if (s->resets_paid_at - now > RESETS_AT_ONCE * cost)
        go_away(s, NGHTTP2_ENHANCE_YOUR_CALM, "too many calls were reset");
}

static int on_stream_close(nghttp2_session *library, int32_t id, uint32_t code, void *context) {
    (void)code;
    h2_session *s = context;
    h2_stream *stream = stream_of(library, id);
    if (!stream) return 0;
    if (id == s->last_stream) s->headers_began = 0;
    if (!stream_close(stream)) count_reset(s, clock_now());
    if (list_empty(&s->streams.members)) s->idle_since = clock_now();
    return 0;
}

static bool outbox_is_full(const h2_session *s) {
    return s->streams.socket->queued >= FULL_OUTBOX;
}

static int send_data(nghttp2_session *library, nghttp2_frame *frame, const uint8_t *head,
                     size_t size, nghttp2_data_source *source, void *context) {
    (void)library, (void)frame;
    h2_session *s = context;
    socket_put(s->streams.socket, (bytes){(const char *)head, FRAME_HEAD_SIZE});
    stream_send_data(source->ptr, size);
    return outbox_is_full(s) ? NGHTTP2_ERR_PAUSE : 0;
}

/* A client that has its status need not send the rest. */
static int on_frame_sent(nghttp2_session *library, const nghttp2_frame *frame, void *context) {
    (void)context;
    int32_t id = frame->hd.stream_id;
    if (frame->hd.type == NGHTTP2_HEADERS && frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
        nghttp2_session_get_stream_remote_close(library, id) == 0)
        nghttp2_submit_rst_stream(library, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    return 0;
}

static void set_callbacks(nghttp2_session_callbacks *c) {
    nghttp2_session_callbacks_set_on_begin_frame_callback(c, on_frame_begin);
    nghttp2_session_callbacks_set_on_begin_headers_callback(c, on_headers_begin);
    nghttp2_session_callbacks_set_on_header_callback(c, on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(c, on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(c, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(c, on_stream_close);
    nghttp2_session_callbacks_set_send_data_callback(c, send_data);
    nghttp2_session_callbacks_set_on_frame_send_callback(c, on_frame_sent);
}

/* Some builds of libnghttp2 have limits of their own. These leave it to those above, so that all
 * behave alike. They are weak since distributions add them without changing the version. */
// NOLINTBEGIN(readability-redundant-declaration)
__attribute__((weak)) void
nghttp2_option_set_stream_reset_rate_limit(nghttp2_option *option, uint64_t burst, uint64_t rate);
__attribute__((weak)) void nghttp2_option_set_max_continuations(nghttp2_option *option, size_t val);
// NOLINTEND(readability-redundant-declaration)

static void set_options(nghttp2_option *o) {
    nghttp2_option_set_no_auto_window_update(o, true);
    nghttp2_option_set_no_closed_streams(o, true);
    if (nghttp2_option_set_stream_reset_rate_limit)
        nghttp2_option_set_stream_reset_rate_limit(o, UINT32_MAX, UINT32_MAX);
    if (nghttp2_option_set_max_continuations)
        nghttp2_option_set_max_continuations(o, MOST_HEADER_FRAMES);
}

static void *allocate(size_t size, void *context) {
    (void)context;
    return xmalloc(size);
}

static void *allocate_zeroed(size_t count, size_t size, void *context) {
    (void)context;
    return xcalloc(count, size);
}

static void *reallocate(void *old, size_t size, void *context) {
    (void)context;
    return xrealloc(old, size, 1);
}

static void release(void *memory, void *context) {
    (void)context;
    free(memory);
}

static bool start_library(h2_session *s) {
    /* Lack of memory is the only way in which submitting or sending a frame could fail. */
    static nghttp2_mem never_failing = {NULL, allocate, release, allocate_zeroed, reallocate};
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    bool ok = nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&option) == 0;
    if (ok) {
        set_callbacks(callbacks);
        set_options(option);
        ok = nghttp2_session_server_new3(&s->streams.session, callbacks, s, option,
                                         &never_failing) == 0;
    }
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    if (!ok) s->streams.session = NULL;
    return ok;
}

bool session_open(h2_session *s) {
    s->headers_began = s->idle_since = clock_now();
    streams_open(&s->streams);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MOST_STREAMS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, (uint32_t)s->streams.plan->window},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, LARGEST_FRAME},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MOST_METADATA_BYTES},
    };
    return start_library(s) &&
           nghttp2_submit_settings(s->streams.session, NGHTTP2_FLAG_NONE, settings,
                                   COUNT_OF(settings)) == 0 &&
           nghttp2_session_set_local_window_size(s->streams.session, NGHTTP2_FLAG_NONE, 0,
                                                 CONNECTION_WINDOW) == 0;
}

void session_close(h2_session *s) {
    streams_close(&s->streams);
    nghttp2_session_del(s->streams.session);
    s->streams.session = NULL;
}

/* Most likely it is a REST client that was given the wrong port. */
static void refuse_other_protocol(h2_session *s) {
    socket_put(s->streams.socket,
               bytes_of("HTTP/1.1 400 Bad Request\r\nContent-Type: " JSON_TYPE "\r\n"
                        "Connection: close\r\n\r\n"
                        "{\"error\":\"this port speaks gRPC; REST is on --port\"}"));
}

/* By hand, since a session that has failed may only be deleted. A server's first frame must be
 * SETTINGS, and the real ones may not have left yet. */
static void refuse_excess(h2_session *s) {
    const uint32_t content[] = {htobe32((uint32_t)s->last_stream),
                                htobe32(NGHTTP2_ENHANCE_YOUR_CALM)};
    const char heads[][FRAME_HEAD_SIZE] = {{0, 0, 0, NGHTTP2_SETTINGS},
                                           {0, 0, sizeof content, NGHTTP2_GOAWAY}};
    socket_put(s->streams.socket, (bytes){(const char *)heads, sizeof heads});
    socket_put(s->streams.socket, (bytes){(const char *)content, sizeof content});
}

bool session_receive(h2_session *s, bytes data) {
    nghttp2_session *library = s->streams.session;
    s->data_end = NULL;
    ssize_t result = nghttp2_session_mem_recv(library, (const uint8_t *)data.data, data.size);
    /* libnghttp2 passes over some DATA in silence, and the count is then wrong. */
    if (data.size > 0 && s->data_end != (const uint8_t *)data.data + data.size) s->data_left = 0;
    if (result >= 0) return true;
    if (result == NGHTTP2_ERR_BAD_CLIENT_MAGIC)
        refuse_other_protocol(s);
    else
        refuse_excess(s);
    return false;
}

static message_gap latest_gap(const h2_session *s) {
    const h2_stream *stream = s->data_stream ? stream_of(s->streams.session, s->data_stream) : NULL;
    return stream ? stream_gap(stream) : (message_gap){0};
}

size_t session_awaited(const h2_session *s) {
    return latest_gap(s).size;
}

message_gap session_next_place(const h2_session *s) {
    message_gap gap = latest_gap(s);
    gap.size = gap.place ? MIN(gap.size, s->data_left) : 0;
    return gap;
}

bool session_send(h2_session *s) {
    if (s->streams.wants_goaway) session_go_away(s, NULL);
    while (!outbox_is_full(s)) {
        const uint8_t *frame;
        ssize_t size = nghttp2_session_mem_send(s->streams.session, &frame);
        if (size <= 0) break;
        socket_put(s->streams.socket, (bytes){(const char *)frame, (size_t)size});
    }
    return outbox_is_full(s);
}

bool session_is_over(const h2_session *s) {
    return !nghttp2_session_want_read(s->streams.session) &&
           !nghttp2_session_want_write(s->streams.session);
}
