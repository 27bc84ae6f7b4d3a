/* What a request says of the sequence that it is a step of. For any one thread. */
#pragma once

#include "base/buffer.h"

enum { LONGEST_SEQUENCE_ID = 256 };

/* A text, or if that is empty, a number. 7 and "7" are two ids, and 0 is none. */
typedef struct sequence_id {
    uint64_t number;
    size_t size;
    char text[LONGEST_SEQUENCE_ID];
} sequence_id;

typedef struct sequence_marks {
    sequence_id id;
    bool starts, ends;
} sequence_marks;

static inline bytes sequence_id_text(const sequence_id *id) {
    return (bytes){id->text, id->size};
}
