#include "engine/session.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "engine/describe.h"
#include "engine/diagnose.h"

struct session {
    const engine *engine;
    OrtSessionOptions *options;
    OrtRunOptions *run_options;

    pthread_t owner;
    OrtSession *loaded;
    signature signature;
};

static bool on_owner_thread(const session *s) {
    return pthread_equal(s->owner, pthread_self());
}

session *session_create(const engine *e, error *err) {
    session *s = xcalloc(1, sizeof *s);
    s->engine = e;
    if (ort_ok(ort->CreateSessionOptions(&s->options), err) &&
        ort_ok(ort->DisablePerSessionThreads(s->options), err) &&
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

bool session_load(session *s, const char *path, error *err) {
    const runtime *rt = &s->engine->runtime;
    s->owner = pthread_self();
    if (ort_ok(ort->CreateSession(rt->env, path, s->options, &s->loaded), err))
        return describe_session(rt, s->loaded, &s->signature, err);
    diagnose_load(path, rt->version, err);
    return false;
}

void session_unload(session *s) {
    /* On the CPU a session survives its environment, and on other providers it does not. */
    assert(on_owner_thread(s) && s->engine->runtime.env);
    if (s->loaded) ort->ReleaseSession(s->loaded);
    s->loaded = NULL;
    signature_free(&s->signature);
}

const signature *session_signature(const session *s) {
    return &s->signature;
}

bool session_run(session *s, const char *const *input_names, OrtValue *const *inputs,
                 size_t input_count, const char *const *output_names, OrtValue **outputs,
                 size_t output_count, error *err) {
    assert(on_owner_thread(s));
    return ort_ok(ort->Run(s->loaded, s->run_options, input_names, (const OrtValue *const *)inputs,
                           input_count, output_names, output_count, outputs),
                  err);
}

void session_interrupt(session *s, bool interrupted) {
    error ignored;
    ort_ok(ort->SessionOptionsSetLoadCancellationFlag(s->options, interrupted), &ignored);
    ort_ok(
        (interrupted ? ort->RunOptionsSetTerminate : ort->RunOptionsUnsetTerminate)(s->run_options),
        &ignored);
}
