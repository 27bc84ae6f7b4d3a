/* Records each call into ONNX Runtime that has a rule about threads or order. */
#include <pthread.h>

#include "stand_in.h"
#include "wrapper.h"

static OrtApi next;

static void *record_library_thread(void *env) {
    record("LibraryThread", "%p", env);
    return NULL;
}

/* The library's pool threads never call us, so start one as it does: with default attributes. */
static void sample_library_thread(OrtEnv *env) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, record_library_thread, env) == 0) pthread_join(thread, NULL);
}

static OrtStatus *create_env(OrtLoggingFunction log, void *context, OrtLoggingLevel level,
                             const char *id, const OrtThreadingOptions *pools, OrtEnv **out) {
    OrtStatus *status =
        next.CreateEnvWithCustomLoggerAndGlobalThreadPools(log, context, level, id, pools, out);
    if (status) return status;
    record("CreateEnv", "%p", (void *)*out);
    sample_library_thread(*out);
    return NULL;
}

static void release_env(OrtEnv *env) {
    record("ReleaseEnv", "%p", (void *)env);
    next.ReleaseEnv(env);
}

static OrtStatus *create_session(const OrtEnv *env, const char *path,
                                 const OrtSessionOptions *options, OrtSession **out) {
    OrtStatus *status = next.CreateSession(env, path, options, out);
    if (!status) record("CreateSession", "%p", (void *)*out);
    return status;
}

static OrtStatus *create_proof(const OrtEnv *env, const void *model, size_t size,
                               const OrtSessionOptions *options, OrtSession **out) {
    OrtStatus *status = next.CreateSessionFromArray(env, model, size, options, out);
    if (!status) record("CreateSessionFromArray", "%p", (void *)*out);
    return status;
}

static OrtStatus *run(OrtSession *session, const OrtRunOptions *options,
                      const char *const *input_names, const OrtValue *const *inputs,
                      size_t input_count, const char *const *output_names, size_t output_count,
                      OrtValue **outputs) {
    record("Run", "%p", (void *)session);
    return next.Run(session, options, input_names, inputs, input_count, output_names, output_count,
                    outputs);
}

/* Recorded afterwards, so that a release which overlaps the environment's shows as too late. */
static void release_session(OrtSession *session) {
    next.ReleaseSession(session);
    record("ReleaseSession", "%p", (void *)session);
}

void record_calls(OrtApi *api) {
    next = *api;
    api->CreateEnvWithCustomLoggerAndGlobalThreadPools = create_env;
    api->ReleaseEnv = release_env;
    api->CreateSession = create_session;
    api->CreateSessionFromArray = create_proof;
    api->Run = run;
    api->ReleaseSession = release_session;
}
