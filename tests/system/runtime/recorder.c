/* Stands in for ONNX Runtime, through --runtime. It passes every call on to the real library, and
 * appends a line of JSON to $RECORDER_FILE for each one that has a rule about threads or order. */
#include <dlfcn.h>
#include <fcntl.h>
#include <onnxruntime_c_api.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const OrtApiBase *real_base;
static const OrtApi *real;
static int records;

static size_t stack_size(void) {
    pthread_attr_t attributes;
    size_t size = 0;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstacksize(&attributes, &size);
    pthread_attr_destroy(&attributes);
    return size;
}

static void record(const char *name, const void *subject) {
    dprintf(records,
            "{\"name\":\"%s\",\"process\":%d,\"thread\":%d,\"stack\":%zu,\"subject\":\"%p\"}\n",
            name, getpid(), gettid(), stack_size(), subject);
}

static void *record_library_thread(void *env) {
    record("LibraryThread", env);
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
        real->CreateEnvWithCustomLoggerAndGlobalThreadPools(log, context, level, id, pools, out);
    if (status) return status;
    record("CreateEnv", *out);
    sample_library_thread(*out);
    return NULL;
}

static void release_env(OrtEnv *env) {
    record("ReleaseEnv", env);
    real->ReleaseEnv(env);
}

static OrtStatus *create_session(const OrtEnv *env, const char *path,
                                 const OrtSessionOptions *options, OrtSession **out) {
    OrtStatus *status = real->CreateSession(env, path, options, out);
    if (!status) record("CreateSession", *out);
    return status;
}

static OrtStatus *run(OrtSession *session, const OrtRunOptions *options,
                      const char *const *input_names, const OrtValue *const *inputs,
                      size_t input_count, const char *const *output_names, size_t output_count,
                      OrtValue **outputs) {
    record("Run", session);
    return real->Run(session, options, input_names, inputs, input_count, output_names, output_count,
                     outputs);
}

/* Recorded afterwards, so that a release which overlaps the environment's shows as too late. */
static void release_session(OrtSession *session) {
    real->ReleaseSession(session);
    record("ReleaseSession", session);
}

static const OrtApi *get_api(uint32_t version) {
    static OrtApi api;
    if (!(real = real_base->GetApi(version))) return NULL;
    api = *real;
    api.CreateEnvWithCustomLoggerAndGlobalThreadPools = create_env;
    api.ReleaseEnv = release_env;
    api.CreateSession = create_session;
    api.Run = run;
    api.ReleaseSession = release_session;
    return &api;
}

static void require(bool condition, const char *problem) {
    if (condition) return;
    fprintf(stderr, "recorder: %s\n", problem);
    abort();
}

const OrtApiBase *OrtGetApiBase(void) {
    const char *file = getenv("RECORDER_FILE");
    records = file ? open(file, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600) : -1;
    require(records >= 0, "RECORDER_FILE must name a file to write");
    if (getenv("ORT_DISABLE_TELEMETRY")) record("LoadWithoutTelemetry", NULL);

    void *library = dlopen(REAL_RUNTIME, RTLD_NOW | RTLD_LOCAL);
    require(library, "cannot load " REAL_RUNTIME);
    const OrtApiBase *(*get_base)(void) = dlsym(library, "OrtGetApiBase");
    real_base = get_base();

    static OrtApiBase base = {.GetApi = get_api};
    base.GetVersionString = real_base->GetVersionString;
    return &base;
}
