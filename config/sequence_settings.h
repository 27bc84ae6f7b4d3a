/* What config.pbtxt's sequence_batching says: the inputs that the server fills, with the state of a
 * sequence or with news of it. Written as the model loads, and constant from then on. */
#pragma once

#include "base/signature.h"

typedef enum control_kind {
    CONTROL_START,
    CONTROL_END,
    CONTROL_READY,
    CONTROL_ID,
    CONTROL_KIND_COUNT
} control_kind;

/* As config.pbtxt has them. */
extern const char *const control_names[CONTROL_KIND_COUNT];

typedef struct control_input {
    char *name; /* NULL if the model has none of this kind */
    datatype type;
    double false_true[2];

    /* In the graph. */
    size_t index;
    shape shape;
} control_input;

typedef struct state_tensor {
    char *input_name, *output_name;
    datatype type;
    shape dims, initial_dims; /* neither has the batch */
    bool has_initial_dims;
    char *data_file; /* NULL for zeros */
    buffer data;

    /* In the graph, for one sequence. */
    size_t input, output;
    shape shape;    /* its DYNAMIC sizes may change at each step */
    tensor initial; /* `data` is NULL for zeros */
} state_tensor;

typedef struct sequence_settings {
    bool is_on;
    uint64_t idle_time;
    control_input controls[CONTROL_KIND_COUNT];
    state_tensor *states;
    size_t state_count;
} sequence_settings;

#define INITIAL_STATE_FOLDER "initial_state"

/* Reads each data_file, of up to `limit` bytes, from under the model's folder. It blocks. */
bool sequence_settings_read_files(sequence_settings *s, const char *folder, size_t limit,
                                  error *err);
void sequence_settings_free(sequence_settings *s);
