/* Reads a multipart/form-data body where it lies. libmicrohttpd's own reader copies every part,
 * and finds none, silently, when a parameter follows the boundary. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

typedef struct multipart {
    bytes rest;
    char delimiter[80]; /* LF, two dashes and the boundary */
} multipart;

typedef struct form_part {
    bytes name, data;
    bool is_file;
    bytes file_name;       /* still escaped */
    bool has_encoded_name; /* it came as filename* */
} form_part;

/* `content_type` may be NULL. */
bool is_multipart(const char *content_type);
bool multipart_open(multipart *m, const char *content_type, bytes body, error *err);

bool multipart_has_more(const multipart *m);
bool multipart_next(multipart *m, form_part *out, error *err);

/* Appends the file's name, or else the field's, cut to `limit` bytes. */
void form_part_put_name(buffer *out, const form_part *part, size_t limit);
