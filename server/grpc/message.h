/* A message from a client, charged as it arrives: nobody knows its model until it is whole, so it
 * has a charge of its own until a request takes that over. Raw tensors go from the socket straight
 * to the arena in which the runner will read them. It belongs to one thread at a time. */
#pragma once

#include "server/event/io_threads.h"
#include "server/grpc/wire.h"
#include "server/http/inflate.h"
#include "server/inference/request.h"

/* The field of a ModelInferRequest. */
enum { RAW_INPUT_CONTENTS = 7 };

/* What holds for all messages of a kind. */
typedef struct message_terms {
    size_t limit;
    const char *limit_reason;
    share *share;
    /* Both NULL unless they hold tensors. */
    list *uploads;
    shared_arena *arena;
} message_terms;

typedef struct rpc_message {
    size_t size; /* as it was sent */
    bool is_compressed;
    letter letter; /* these two are for whoever carries it to the main thread */
    void *carrier;

    /* Private. */
    const message_terms *terms;
    size_t arrived;
    bool is_placed;
    buffer heap;
    char *block; /* in the arena */
    size_t shift;
    charge charge;
    upload upload;
} rpc_message;

bytes message_content(const rpc_message *m);
static inline bool message_is_in_arena(const rpc_message *m) {
    return m->block;
}
/* Heavy work. */
bool message_inflate(rpc_message *m, body_encoding how, error *err);
/* Moves its charge, which is the size of its content, to a request that has found its model. */
bool message_charge_to(rpc_message *m, request *r, error *err);
/* Accepts NULL. */
void message_free(rpc_message *m);

/* Finds the messages in a stream's bytes. Zero it, and set `terms`. */
typedef struct message_reader {
    const message_terms *terms;
    char prefix[MESSAGE_PREFIX];
    size_t prefix_size;
    rpc_message *arriving;
} message_reader;

/* Cuts what belongs to one message off `data`. `*out` is NULL until that is whole. */
bool message_read(message_reader *r, bytes *data, rpc_message **out, error *err);
static inline bool message_reader_is_between(const message_reader *r) {
    return r->prefix_size == 0;
}
/* What a message that has begun still lacks. */
typedef struct message_gap {
    size_t size;
    char *place; /* where that will lie, or NULL. Bytes that are put there are not copied again. */
} message_gap;

message_gap message_reader_gap(const message_reader *r);
/* Throws away a message that is not whole. */
void message_reader_clear(message_reader *r);
