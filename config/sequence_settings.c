#include "config/sequence_settings.h"

#include <stdlib.h>

#include "base/file.h"

const char *const control_names[CONTROL_KIND_COUNT] = {
    [CONTROL_START] = "CONTROL_SEQUENCE_START",
    [CONTROL_END] = "CONTROL_SEQUENCE_END",
    [CONTROL_READY] = "CONTROL_SEQUENCE_READY",
    [CONTROL_ID] = "CONTROL_SEQUENCE_CORRID",
};

/* A link that stays in the model's folder is how Kubernetes mounts a file. */
static bool is_file_within(const char *path, const char *folder) {
    char *file = realpath(path, NULL), *root = realpath(folder, NULL);
    bool is_within = file && root && bytes_start_with(bytes_of(file), bytes_of(root)) &&
                     file[strlen(root)] == '/' && path_is_file(file);
    free(file);
    free(root);
    return is_within;
}

/* A model can return its state, so a file from elsewhere would be anyone's to read. */
static bool read_file(state_tensor *state, const char *folder, size_t limit, error *err) {
    char *path = xasprintf("%s/" INITIAL_STATE_FOLDER "/%s", folder, state->data_file);
    bool ok = path_stays_inside(state->data_file) && is_file_within(path, folder)
                  ? file_read(path, limit + 1, &state->data, err)
                  : error_set(err, ERR_INVALID,
                              "it must be a file in the model's folder " INITIAL_STATE_FOLDER
                              ", and no link to elsewhere");
    free(path);
    return ok && (state->data.size <= limit ||
                  error_set(err, ERR_INVALID, "it has over %zu bytes (--sequence-bytes)", limit));
}

bool sequence_settings_read_files(sequence_settings *s, const char *folder, size_t limit,
                                  error *err) {
    for (size_t i = 0; i < s->state_count; i++)
        if (s->states[i].data_file && !read_file(&s->states[i], folder, limit, err))
            return error_within(err, "config.pbtxt's data_file '%s'", s->states[i].data_file);
    return true;
}

void sequence_settings_free(sequence_settings *s) {
    for (size_t kind = 0; kind < CONTROL_KIND_COUNT; kind++)
        free(s->controls[kind].name);
    for (size_t i = 0; i < s->state_count; i++) {
        free(s->states[i].input_name);
        free(s->states[i].output_name);
        free(s->states[i].data_file);
        buffer_free(&s->states[i].data);
    }
    free(s->states);
}
