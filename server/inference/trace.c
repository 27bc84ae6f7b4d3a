#include "server/inference/trace.h"

#include <ctype.h>
#include <endian.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/trace_ids.h"
#include "server/client/url_parts.h"

enum {
    MOST_INNER_SPANS = 250, /* for jobs and steps; a request's own four come on top */
    LONGEST_TEXT = 512,
    LONGEST_STATE = 512, /* what W3C asks to be passed on */
};

struct tracer {
    trace_settings settings;
    span_exporter *exporter;
    id_source ids;
    uint64_t offered, chosen; /* of requests that no parent decides for */
};

/* What a request shares with its steps. It goes to the queue whole, or not at all. */
typedef struct span_tree {
    tracer *tracer;
    uint64_t trace_id[2]; /* as it lies in memory */
    buffer state;
    uint64_t epoch; /* the wall clock less the monotonic one */
    span_list spans;
    bool is_dropped; /* the queue was full, so spans are only counted */
    size_t inner_spans, left_out;
} span_tree;

struct trace {
    span_tree *tree;
    trace *parent;
    uint64_t id, parent_id;
    char name[128];
    span_attribute attributes[MOST_ATTRIBUTES]; /* their text is owned */
    size_t attribute_count;
    uint64_t first_out, last_back; /* of its jobs and steps, or 0 */
    uint64_t ended_at;
    char *failure;
    bool is_error;
};

bool tracer_open(tracer **out, const options *o, error *err) {
    tracer *t = xcalloc(1, sizeof *t);
    const trace_settings *s = &t->settings;
    bool ok = trace_settings_read(&t->settings, o, err) &&
              (!s->url || (t->exporter = exporter_open(s, err)));
    *out = t->exporter ? t : NULL;
    if (!*out) {
        tracer_close(t);
        return ok;
    }
    id_source_init(&t->ids);
    log_info("spans go to %.*s", BYTES_ARG(url_host(s->url)));
    return true;
}

bool tracer_close(tracer *t) {
    if (!t) return true;
    if (t->exporter && !exporter_close(t->exporter)) return false;
    trace_settings_free(&t->settings);
    free(t);
    return true;
}

span_counts tracer_counts(const tracer *t) {
    return exporter_counts(t->exporter);
}

/* Beginning. */

/* Sixteen hex digits. */
static uint64_t id_from(const char *digits) {
    char text[2 * SPAN_ID_SIZE + 1] = {0};
    return htobe64(strtoull(memcpy(text, digits, sizeof text - 1), NULL, 16));
}

/* By the id's second half, as OpenTelemetry's own samplers go, so that services agree. */
static bool choose(tracer *t, const uint64_t trace_id[2]) {
    const sampling *s = &t->settings.sampling;
    if (s->ratio < 1 && (double)be64toh(trace_id[1]) >= s->ratio * 0x1p64) return false;
    if ((s->every && ++t->offered % s->every != 0) || t->chosen == s->most) return false;
    t->chosen++;
    return true;
}

static bool is_fit_to_pass_on(bytes state) {
    for (size_t i = 0; i < state.size; i++)
        if (!isprint((unsigned char)state.data[i]) && state.data[i] != '\t') return false;
    return state.size <= LONGEST_STATE;
}

static trace *create(span_tree *tree, trace *parent, uint64_t parent_id) {
    trace *t = xmalloc(sizeof *t);
    *t = (trace){.tree = tree,
                 .parent = parent,
                 .id = id_source_draw(&tree->tracer->ids),
                 .parent_id = parent_id};
    return t;
}

trace *trace_begin(tracer *t, bytes traceparent, bytes tracestate) {
    trace_context given = trace_context_of(traceparent);
    bool has_parent = given.trace_id.size > 0;
    uint64_t id[2];
    for (size_t half = 0; half < 2; half++)
        id[half] = has_parent ? id_from(given.trace_id.data + half * TRACE_ID_SIZE)
                              : id_source_draw(&t->ids);
    if (!(has_parent && t->settings.sampling.heeds_parent ? given.is_sampled : choose(t, id)))
        return NULL;

    span_tree *tree = xmalloc(sizeof *tree);
    *tree = (span_tree){.tracer = t,
                        .trace_id = {id[0], id[1]},
                        .epoch = clock_read(CLOCK_REALTIME) - clock_now(),
                        .is_dropped = exporter_is_full(t->exporter)};
    if (has_parent && is_fit_to_pass_on(tracestate))
        buffer_append(&tree->state, tracestate.data, tracestate.size);
    return create(tree, NULL, has_parent ? id_from(given.parent_id.data) : 0);
}

static bool make_room(span_tree *tree, size_t spans) {
    if (tree->inner_spans + spans > MOST_INNER_SPANS) {
        tree->left_out++;
        return false;
    }
    tree->inner_spans += spans;
    return true;
}

static void note_busy(trace *t, uint64_t from, uint64_t to) {
    t->first_out = t->first_out ? MIN(t->first_out, from) : from;
    t->last_back = MAX(t->last_back, to);
}

trace *trace_begin_step(trace *parent, const model_info *step) {
    uint64_t now = clock_now();
    note_busy(parent, now, now);
    if (!make_room(parent->tree, 1)) return NULL;
    trace *t = create(parent->tree, parent, parent->id);
    trace_set_name(t, "step %s", step->name);
    return t;
}

/* Describing. */

void trace_set_name(trace *t, const char *format, ...) {
    if (t->tree->is_dropped) return;
    va_list args;
    va_start(args, format);
    vsnprintf(t->name, sizeof t->name, format, args);
    va_end(args);
}

static bool takes_attribute(const trace *t) {
    return !t->tree->is_dropped && t->attribute_count < MOST_ATTRIBUTES;
}

void trace_set_text(trace *t, const char *key, bytes text) {
    size_t size = MIN(text.size, LONGEST_TEXT);
    if (size == 0 || !takes_attribute(t)) return;
    bytes copy = {memcpy(xmalloc(size), text.data, size), size};
    t->attributes[t->attribute_count++] = (span_attribute){key, .text = copy};
}

void trace_set_number(trace *t, const char *key, int64_t number) {
    if (takes_attribute(t))
        t->attributes[t->attribute_count++] = (span_attribute){key, .number = number};
}

void trace_blame_server(trace *t) {
    t->is_error = true;
}

void trace_note_end(trace *t, const model_info *m, const error *err) {
    t->ended_at = clock_now();
    if (m) {
        trace_set_text(t, "inferd.model.name", bytes_of(m->name));
        trace_set_text(t, "inferd.model.version", bytes_of(m->version));
    }
    if (!err) return;
    t->failure = xstrdup(err->text);
    t->is_error |= t->parent && err->kind != ERR_CANCELLED;
}

/* Packing. */

/* Its times are monotonic ones. */
static void add_span(span_tree *tree, otlp_span s) {
    if (tree->is_dropped) {
        tree->spans.count++;
        return;
    }
    s.trace_id = (bytes){(const char *)tree->trace_id, TRACE_ID_SIZE};
    s.start += tree->epoch;
    s.end += tree->epoch;
    otlp_add_span(&tree->spans, &s);
}

/* A run that is being cancelled outlasts its request, but its span does not. */
static void add_phase(trace *t, const char *name, uint64_t from, uint64_t to, otlp_span rest) {
    rest.id = id_source_draw(&t->tree->tracer->ids);
    rest.parent = t->id;
    rest.name = bytes_of(name);
    rest.end = t->ended_at ? MIN(to, t->ended_at) : to;
    rest.start = MIN(from, rest.end);
    add_span(t->tree, rest);
}

void trace_note_job(trace *t, const job *j) {
    if (!j->queued_at) return;
    /* A job that is run a second time has the first run's times until then. */
    bool has_run = j->started_at >= j->queued_at;
    uint64_t back_at = has_run ? j->ended_at : clock_now();
    note_busy(t, j->queued_at, back_at);
    if (!make_room(t->tree, 1 + has_run)) return;

    const span_attribute about[] = {{"inferd.model.name", .text = bytes_of(j->model->name)},
                                    {"inferd.batch.jobs", .number = (int64_t)j->batched_with}};
    bool has_failed = j->error.kind != ERR_NONE && j->error.kind != ERR_CANCELLED;
    otlp_span last = {.attributes = about,
                      .attribute_count = j->batched_with > 0 && has_run ? 2 : 1,
                      .error = has_failed ? j->error.text : NULL};
    if (has_run)
        add_phase(t, "queue", j->queued_at, j->started_at,
                  (otlp_span){.attributes = about, .attribute_count = 1});
    add_phase(t, has_run ? "run" : "queue", has_run ? j->started_at : j->queued_at, back_at, last);
}

static void add_outer_phases(trace *t, uint64_t began_at, uint64_t received_at) {
    if (!t->first_out) return;
    add_phase(t, "receive", began_at, MAX(received_at, began_at), (otlp_span){0});
    add_phase(t, "decode", MAX(received_at, began_at), t->first_out, (otlp_span){0});
    if (!t->failure) add_phase(t, "encode", t->last_back, t->ended_at, (otlp_span){0});
}

static void send_tree(span_tree *tree) {
    if (tree->is_dropped)
        exporter_count_dropped(tree->tracer->exporter, tree->spans.count);
    else
        exporter_add(tree->tracer->exporter, &tree->spans);
    buffer_free(&tree->spans.packed);
    buffer_free(&tree->state);
    free(tree);
}

void trace_finish(trace *t, uint64_t began_at, uint64_t received_at) {
    span_tree *tree = t->tree;
    otlp_span own = {.id = t->id,
                     .parent = t->parent_id,
                     .name = bytes_of(t->name),
                     .start = began_at,
                     .end = t->ended_at,
                     .attributes = t->attributes,
                     .error = t->is_error ? t->failure : NULL};
    if (t->parent) {
        if (t->parent->ended_at) own.end = MIN(own.end, t->parent->ended_at);
        note_busy(t->parent, began_at, own.end);
    } else {
        own.is_server = true;
        own.trace_state = buffer_view(&tree->state);
        add_outer_phases(t, began_at, received_at);
        if (t->failure) trace_set_text(t, "inferd.error", bytes_of(t->failure));
        if (tree->left_out) trace_set_number(t, "inferd.left_out", (int64_t)tree->left_out);
    }
    own.attribute_count = t->attribute_count;
    add_span(tree, own);
    if (!t->parent) send_tree(tree);

    for (size_t i = 0; i < t->attribute_count; i++)
        free((void *)t->attributes[i].text.data);
    free(t->failure);
    free(t);
}
