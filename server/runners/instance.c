#include "server/runners/instance.h"

#include <assert.h>
#include <unistd.h>

#include "server/event/loop.h"

/* How long a run may spend on a new session or a check, however it is cancelled meanwhile. */
#define PATIENCE_WITHIN_A_RUN (30 * SECOND)

void instance_init(instance *i, const instance_events *events, const char *name, const char *path,
                   const pair_list *provider_options, const run_path *ceiling) {
    *i = (instance){.events = events,
                    .name = name,
                    .path = path,
                    .provider_options = provider_options,
                    .ceiling = ceiling};
    list_init(&i->member);
    list_init(&i->pending);
}

static void fail_load(instance *i, const error *err) {
    i->supervisor->detach(i);
    i->events->load_failed(i, err);
}

static bool on_load_reply(instance *i, message *m) {
    if (m->kind == MSG_FAILED) {
        error err;
        message_get_error(m, &err);
        if (message_done(m)) fail_load(i, &err);
        return message_done(m);
    }
    signature s = {0};
    if (m->kind == MSG_LOADED) signature_get(m, &s);
    node_count nodes = {.nodes = message_get(m)};
    nodes.cpu_nodes = message_get(m);
    nodes.convolutions = message_get(m);
    if (m->kind != MSG_LOADED || !message_done(m)) {
        signature_free(&s);
        return false;
    }
    i->state = INSTANCE_IDLE;
    i->supervisor->loaded(i->runner);
    i->events->loaded(i, &s, nodes);
    return true;
}

static void become_idle(instance *i) {
    i->state = INSTANCE_IDLE;
    i->proving = PATH_PLAIN;
    i->kill_at = i->busy_until = 0;
}

static bool on_run_reply(instance *i, message *m) {
    error err;
    outcome *o = NULL;
    if (m->kind == MSG_FAILED) {
        message_get_error(m, &err);
        if (!message_done(m)) return false;
    } else if (m->kind != MSG_DONE ||
               !(o = outcome_read(m, i->process, i->output_count, i->wants_best))) {
        return false;
    }
    become_idle(i);
    i->events->finished(i, o, o ? NULL : &err);
    outcome_release(o);
    return true;
}

static bool on_tune_reply(instance *i, message *m) {
    run_path path = (run_path)message_get_below(m, PATH_COUNT + 1);
    const char *why = message_get_text(m);
    if (m->kind != MSG_TUNED || !message_done(m)) return false;
    become_idle(i);
    i->events->tuned(i, path, why);
    return true;
}

static void begin_slow_step(instance *i) {
    bool tunes = i->state == INSTANCE_TUNING;
    i->busy_until = clock_now() + (tunes ? i->patience : PATIENCE_WITHIN_A_RUN);
    if (!tunes) return;
    i->kill_at = i->busy_until;
    i->supervisor->watch(i->runner);
}

static bool on_notice(instance *i, message *m) {
    run_path path =
        m->kind == MSG_RENEWING ? PATH_PLAIN : (run_path)message_get_below(m, PATH_COUNT);
    const char *why = m->kind == MSG_DROPPED ? message_get_text(m) : NULL;
    if (!message_done(m) || i->state == INSTANCE_IDLE || (why && path == PATH_PLAIN)) return false;
    if (why) {
        i->events->dropped(i, path, why);
        return true;
    }
    if (i->state == INSTANCE_LOADING) return false;
    if (m->kind == MSG_PROVING)
        i->proving = path;
    else
        i->events->renewed(i);
    begin_slow_step(i);
    return true;
}

static bool understand(instance *i, message *m) {
    switch (m->kind) {
        case MSG_CRASHED: i->blame = BLAME_CRASHED; return true;
        case MSG_POISONED: i->supervisor->faulted(i->runner, message_get_text(m)); return true;
        case MSG_PROVING:
        case MSG_DROPPED:
        case MSG_RENEWING: return on_notice(i, m);
        default: break;
    }
    switch (i->state) {
        case INSTANCE_LOADING: return on_load_reply(i, m);
        case INSTANCE_RUNNING: return on_run_reply(i, m);
        case INSTANCE_TUNING: return on_tune_reply(i, m);
        default: return false;
    }
}

static void on_message(void *owner, message *m) {
    instance *i = owner;
    process *p = i->process;
    if (!m || !understand(i, m)) process_distrust(p);
}

static void put_options(instance *i) {
    pair_list all = {0};
    for (size_t n = 0; n < i->provider_options->count; n++)
        pairs_suggest(&all, i->provider_options->keys[n], i->provider_options->values[n]);
    if (i->single_threaded) pairs_suggest(&all, SINGLE_THREADED, "1");
    if (i->own_pool) pairs_suggest(&all, OWN_POOL, "1");
    pairs_put(&i->request, &all);
    pairs_free(&all);
}

bool instance_load(instance *i, process *p) {
    static uint64_t last_id;
    error err;
    int peer;
    i->channel = channel_open(on_message, i, &peer, &err);
    /* It has had a descriptor before, so a restart must not cost it its place for good. */
    if (!i->channel && i->id != 0) return false;
    i->state = INSTANCE_LOADING;
    i->loaded_for = *i->ceiling;
    i->proving = PATH_PLAIN;
    if (!i->channel) {
        fail_load(i, &err);
        return true;
    }
    i->process = p;
    i->id = ++last_id;
    message_begin(&i->request, MSG_LOAD);
    message_put(&i->request, i->id);
    message_put_text(&i->request, i->name);
    message_put_text(&i->request, i->path);
    put_options(i);
    message_put(&i->request, *i->ceiling);
    process_send(p, &i->request, peer);
    close(peer);
    return true;
}

void instance_unload(instance *i) {
    channel_close(i->channel);
    buffer_free(&i->request);
    i->channel = NULL;
    i->process = NULL;
    i->state = INSTANCE_UNLOADED;
    i->runs = i->kill_at = i->busy_until = 0;
    i->blame = BLAME_NOT;
}

bool instance_is_idle(const instance *i) {
    return i->state == INSTANCE_IDLE && i->supervisor->is_up(i->runner);
}

static void begin_order(instance *i, message_kind kind) {
    assert(on_loop_thread() && instance_is_idle(i));
    message_begin(&i->request, kind);
    message_put(&i->request, *i->ceiling);
}

static void send_order(instance *i, instance_state state) {
    i->state = state;
    i->runs++;
    if (!channel_send(i->channel, &i->request, -1)) process_distrust(i->process);
}

buffer *instance_prepare(instance *i, const size_t *outputs, size_t output_count, bool wants_best) {
    i->wants_best = wants_best;
    i->output_count = output_count;
    begin_order(i, MSG_RUN);
    process_put_releases(i->process, &i->request);
    message_put(&i->request, output_count);
    for (size_t n = 0; n < output_count; n++)
        message_put(&i->request, outputs[n]);
    message_put(&i->request, wants_best);
    return &i->request;
}

void instance_run(instance *i) {
    send_order(i, INSTANCE_RUNNING);
}

void instance_tune(instance *i, const tuning_order *order) {
    begin_order(i, MSG_TUNE);
    message_put(&i->request, order->must_be_faster);
    message_put(&i->request, (uint64_t)order->rows);
    message_put(&i->request, (uint64_t)order->length);
    i->patience = order->patience;
    send_order(i, INSTANCE_TUNING);
    begin_slow_step(i);
}

void instance_cancel(instance *i, uint64_t grace) {
    if (i->state != INSTANCE_RUNNING) return;
    uint64_t kill_at = clock_now() + grace;
    i->kill_at = i->kill_at ? MIN(i->kill_at, kill_at) : kill_at;
    message_begin(&i->request, MSG_CANCEL);
    message_put(&i->request, i->id);
    message_put(&i->request, i->runs);
    process_send(i->process, &i->request, -1);
    i->supervisor->watch(i->runner);
}
