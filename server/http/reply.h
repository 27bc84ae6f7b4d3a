/* A response in the making. Zeroed, it is an empty 200. It can be built on any thread. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define JSON_TYPE "application/json"
#define WORTH_LENDING (16 * KIB)

typedef struct reply {
    unsigned status;
    const char *content_type;
    buffer headers; /* name, NUL, value, NUL, ... */
    buffer body;

    /* Large data is sent from where it lies. `release` is called on the main thread once all has
     * been sent, or never will be. */
    buffer loans;
    void (*release)(void *lender);
    void *lender;
} reply;

typedef struct loan {
    size_t at; /* its place in `body` */
    bytes data;
} loan;

/* A value must be one line of ASCII, and so never a user's text. */
void reply_put_header(reply *r, const char *name, bytes value);
void reply_put_number(reply *r, const char *name, uint64_t value);
void reply_add_header(reply *r, const char *name, const char *format, ...) PRINTF_LIKE(3);
/* Adds to the body, copying only what is small. */
void reply_lend(reply *r, bytes data);
size_t reply_size(const reply *r);
/* The bytes from `offset` on, as far as they lie together. */
bytes reply_piece_at(const reply *r, size_t offset);
void reply_free(reply *r);

unsigned status_of_error(error_kind kind);
/* {"error":"..."}, with the status that belongs to the kind. */
reply reply_of_error(const error *err);
