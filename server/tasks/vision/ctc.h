/* Reads a CTC recogniser's answer. For the thread that is doing the request's work. */
#pragma once

#include "config/dictionary.h"
#include "server/inference/charged_buffer.h"

/* Its text lies in a buffer that many share. */
typedef struct reading {
    size_t start, size, characters;
    double score;    /* the mean probability of its characters; 0 if it has none but spaces */
    double weakest;  /* the probability of the least sure of them, spaces aside */
    double crowding; /* characters for each step */
} reading;

/* `steps` are the best scores of one line, with the batch first or second. Appends to `text`. */
bool ctc_read(const tensor *steps, const dictionary *d, charged_buffer *text, reading *out,
              error *err);

static inline bytes reading_text(reading r, const charged_buffer *text) {
    return (bytes){buffer_view(&text->data).data + r.start, r.size};
}
