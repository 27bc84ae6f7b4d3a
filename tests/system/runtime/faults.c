/* Ends the runner in ways that no small model does by itself. */
#include <limits.h>
#include <signal.h>
#include <stdlib.h>

#include "stand_in.h"
#include "wrapper.h"

static OrtApi next;

static OrtStatus *create_session(const OrtEnv *env, const char *path,
                                 const OrtSessionOptions *options, OrtSession **out) {
    char model[NAME_MAX + 1];
    name_model(model, sizeof model);
    if (switch_is_on("load-crashes", model) || switch_take("load-crashes-once")) abort();
    if (switch_is_on("load-is-killed", model)) raise(SIGKILL);
    return next.CreateSession(env, path, options, out);
}

/* As the kernel would, if an INT64 input asked for that much memory. */
static void kill_if_greedy(const OrtValue *input) {
    void *data = NULL;
    size_t size = 0;
    next.ReleaseStatus(next.GetTensorSizeInBytes(input, &size));
    next.ReleaseStatus(next.GetTensorMutableData((OrtValue *)input, &data));
    if (data && size == sizeof(int64_t) && *(int64_t *)data > INT32_MAX) raise(SIGKILL);
}

static OrtStatus *run(OrtSession *session, const OrtRunOptions *options,
                      const char *const *input_names, const OrtValue *const *inputs,
                      size_t input_count, const char *const *output_names, size_t output_count,
                      OrtValue **outputs) {
    if (input_count && switch_is_on("greedy-run-is-killed", "")) kill_if_greedy(inputs[0]);
    return next.Run(session, options, input_names, inputs, input_count, output_names, output_count,
                    outputs);
}

void inject_faults(OrtApi *api) {
    next = *api;
    api->CreateSession = create_session;
    api->Run = run;
}
