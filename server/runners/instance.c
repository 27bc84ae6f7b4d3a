#include "server/runners/instance.h"

#include <assert.h>
#include <unistd.h>

#include "server/loop.h"
#include "server/runners/runner.h"

void instance_init(instance *i, const instance_events *events, const char *name, const char *path,
                   const pair_list *provider_options) {
    *i = (instance){
        .events = events, .name = name, .path = path, .provider_options = provider_options};
    list_init(&i->member);
    list_init(&i->pending);
}

static void fail_load(instance *i, const error *err) {
    runner_detach(i);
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
    if (m->kind != MSG_LOADED || !message_done(m)) {
        signature_free(&s);
        return false;
    }
    i->state = INSTANCE_IDLE;
    runner_note_loaded(i->runner);
    i->events->loaded(i, &s, nodes);
    return true;
}

static bool on_run_reply(instance *i, message *m) {
    error err;
    outcome *o = NULL;
    if (m->kind == MSG_FAILED) {
        message_get_error(m, &err);
        if (!message_done(m)) return false;
    } else if (m->kind != MSG_DONE || !(o = outcome_read(m, i->process, i->output_count))) {
        return false;
    }
    i->state = INSTANCE_IDLE;
    i->kill_at = 0;
    i->events->finished(i, o, o ? NULL : &err);
    outcome_release(o);
    return true;
}

static void on_message(void *owner, message *m) {
    instance *i = owner;
    if (m && m->kind == MSG_CRASHED) {
        i->blame = BLAME_CRASHED;
        return;
    }
    if (m && m->kind == MSG_POISONED) {
        runner_note_fault(i->runner, message_get_text(m));
        return;
    }
    process *p = i->process;
    bool understood = m && (i->state == INSTANCE_LOADING   ? on_load_reply(i, m)
                            : i->state == INSTANCE_RUNNING ? on_run_reply(i, m)
                                                           : false);
    if (!understood) process_distrust(p);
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
    i->runs = i->kill_at = 0;
    i->blame = BLAME_NOT;
}

bool instance_is_idle(const instance *i) {
    return i->state == INSTANCE_IDLE && runner_is_up(i->runner);
}

buffer *instance_prepare(instance *i, const size_t *outputs, size_t output_count) {
    assert(on_loop_thread() && instance_is_idle(i));
    i->output_count = output_count;
    message_begin(&i->request, MSG_RUN);
    process_put_releases(i->process, &i->request);
    message_put(&i->request, output_count);
    for (size_t n = 0; n < output_count; n++)
        message_put(&i->request, outputs[n]);
    return &i->request;
}

void instance_run(instance *i) {
    i->state = INSTANCE_RUNNING;
    i->runs++;
    if (!channel_send(i->channel, &i->request, -1)) process_distrust(i->process);
}

void instance_cancel(instance *i, uint64_t grace) {
    if (i->state != INSTANCE_RUNNING) return;
    uint64_t kill_at = clock_now() + grace;
    i->kill_at = i->kill_at ? MIN(i->kill_at, kill_at) : kill_at;
    message_begin(&i->request, MSG_CANCEL);
    message_put(&i->request, i->id);
    message_put(&i->request, i->runs);
    process_send(i->process, &i->request, -1);
    runner_watch_cancels(i->runner);
}
