#include "engine/session.h"

#include <assert.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/log.h"
#include "engine/describe.h"
#include "engine/diagnose.h"

struct session {
    const backend *backend;
    OrtSessionOptions *options;
    OrtRunOptions *run_options;

    pthread_t owner;
    OrtSession *loaded;
    signature signature;
    node_count placement;
    bool must_shrink; /* its next run is to bring the arena back under its cap */
};

static bool on_owner_thread(const session *s) {
    return pthread_equal(s->owner, pthread_self());
}

session *session_create(const engine *e, error *err) {
    session *s = xcalloc(1, sizeof *s);
    s->backend = &e->backend;
    if (ort_ok(ort->CreateSessionOptions(&s->options), err) &&
        ort_ok(ort->CreateRunOptions(&s->run_options), err))
        return s;
    session_destroy(s);
    return NULL;
}

void session_destroy(session *s) {
    if (!s) return;
    assert(!s->loaded);
    ort->ReleaseRunOptions(s->run_options);
    ort->ReleaseSessionOptions(s->options);
    free(s);
}

static bool load_graph(session *s, const char *path, error *err) {
    const runtime *rt = &s->backend->runtime;
    if (ort_ok(ort->CreateSession(rt->env, path, s->options, &s->loaded), err)) return true;
    if (!diagnose_load(path, rt->version, err)) err->kind = ERR_UNSUPPORTED;
    return false;
}

/* The arena takes weights whatever its cap, and once it holds more than that, it has none. */
static void check_cap(session *s) {
    arena_use use = runtime_arena_use(&s->backend->runtime, s->loaded);
    if (use.cap == 0 || use.held <= use.cap) return;
    s->must_shrink = use.in_use <= use.cap;
    if (!s->must_shrink)
        log_warning("models take %" PRIu64 " MiB, which is over the cap of %" PRIu64
                    " MiB, so it no longer limits their runs; raise --memory-limit",
                    use.in_use / MIB, use.cap / MIB);
}

bool session_load(session *s, const char *path, const pair_list *provider_options, error *err) {
    const backend *b = s->backend;
    s->owner = pthread_self();
    backend_enter(b);
    bool ok = backend_attach(b, s->options, provider_options, err) && load_graph(s, path, err);
    backend_leave(b);
    if (!ok) return false;

    check_cap(s);
    error ignored;
    runtime_count_nodes(s->loaded, &s->placement, &ignored);
    if (backend_is_cpu(b)) s->placement.cpu_nodes = 0;
    return describe_session(&b->runtime, s->loaded, &s->signature, err) &&
           (!b->provider->check_model || b->provider->check_model(&s->signature, err));
}

void session_unload(session *s) {
    /* On the CPU a session survives its environment, and on other providers it does not. */
    assert(on_owner_thread(s) && s->backend->runtime.env);
    backend_enter(s->backend);
    if (s->loaded) ort->ReleaseSession(s->loaded);
    backend_leave(s->backend);
    s->loaded = NULL;
    signature_free(&s->signature);
}

node_count session_placement(const session *s) {
    return s->placement;
}

const signature *session_signature(const session *s) {
    return &s->signature;
}

bool session_run(session *s, const char *const *input_names, OrtValue *const *inputs,
                 size_t input_count, const char *const *output_names, OrtValue **outputs,
                 size_t output_count, error *err) {
    assert(on_owner_thread(s));
    if (s->must_shrink) session_shrink_after_runs(s, true);
    backend_enter(s->backend);
    OrtStatus *status =
        ort->Run(s->loaded, s->run_options, input_names, (const OrtValue *const *)inputs,
                 input_count, output_names, output_count, outputs);
    backend_leave(s->backend);
    if (s->must_shrink) {
        session_shrink_after_runs(s, false);
        /* A run that fails early shrinks nothing. */
        s->must_shrink = status;
    }
    return ort_ok(status, err);
}

void session_shrink_after_runs(session *s, bool shrink) {
    const char *arenas = s->backend->provider->arenas ? s->backend->provider->arenas : "cpu:0";
    error ignored;
    ort_ok(ort->AddRunConfigEntry(s->run_options, "memory.enable_memory_arena_shrinkage",
                                  shrink ? arenas : ""),
           &ignored);
}

void session_interrupt(session *s, bool interrupted) {
    error ignored;
    ort_ok(ort->SessionOptionsSetLoadCancellationFlag(s->options, interrupted), &ignored);
    ort_ok(
        (interrupted ? ort->RunOptionsSetTerminate : ort->RunOptionsUnsetTerminate)(s->run_options),
        &ignored);
}
