/* What the front and a runner say to each other. Both come from one build, so the format is not
 * kept stable.
 *
 * A runner has one control socket, and one socket per worker so that a run wakes only the thread
 * that will do it. Closing a socket ends what is behind it. A message is a header and then the
 * fields listed below: numbers, strings and tensors, whose data lies in the sender's arena. */
#pragma once

#include "base/tensor.h"
#include "ipc/shared_arena.h"

/* The descriptors that a runner is started with. */
enum { RUNNER_CONTROL_FD = 3, RUNNER_INPUTS_FD, RUNNER_OUTPUTS_FD };

typedef enum message_kind {
    /* Control socket, to the runner. */
    MSG_START,   /* runner_config */
    MSG_LOAD,    /* worker's id, model's name, path, provider options and the best run_path to try;
                    carries the worker's socket */
    MSG_CANCEL,  /* worker's id, run's number */
    MSG_RELEASE, /* spans: outputs that the front has finished with */
    /* Control socket, to the front. */
    MSG_STEP,     /* what it is about to do, while it starts or probes */
    MSG_FINDING,  /* finding */
    MSG_HARDWARE, /* hardware */
    MSG_STARTED,  /* runtime's version; this also ends a probe */
    MSG_GAUGES,   /* a number for each gauge */
    /* Worker socket, to the runner. A worker numbers these from 1. Each begins with the best
     * run_path that it may take. */
    MSG_RUN,  /* spans to release; n, n output indices; whether only their best scores are wanted;
                 parts; n, n * (input index, padding, parts tensors) */
    MSG_TUNE, /* whether a graph must be faster; rows and length, or two zeros for what it asked */
    /* Worker socket, to the front: the answers, and then what it may say while it works on one. */
    MSG_LOADED,  /* signature, node_count */
    MSG_DONE,    /* a tensor per output; run_times; run_path; whether it asks for a MSG_TUNE */
    MSG_TUNED,   /* the run_path that the shape has now, or PATH_COUNT for no news; why no better */
    MSG_PROVING, /* run_path: what follows puts that to the test */
    MSG_DROPPED, /* run_path, why: that one has failed, and must not be taken again */
    MSG_RENEWING, /* it is making its session anew, and has no tuned shapes any more */
    MSG_CRASHED,  /* sent from a signal handler: this worker is why the runner is dying */
    MSG_POISONED, /* text: after this worker's run, the device is of no more use to this process */
    /* The other answer to MSG_START, MSG_LOAD and MSG_RUN. */
    MSG_FAILED, /* error */
} message_kind;

typedef struct message_header {
    uint32_t kind, size;
} message_header;

#define MESSAGE_MAX_SIZE (64 * MIB)

/* Writing. message_begin() empties the buffer, and message_end() returns the bytes to send. */
void message_begin(buffer *b, message_kind kind);
void message_put(buffer *b, uint64_t number);
void message_put_text(buffer *b, const char *text);
void message_put_shape(buffer *b, const shape *s);
void message_put_tensor(buffer *b, const shared_arena *a, const tensor *t);
/* `spans` is an array of them. */
void message_put_spans(buffer *b, bytes spans);
/* Begins and fills a MSG_FAILED. */
void message_fail(buffer *b, const error *err);
bytes message_end(buffer *b);

/* Reading. Anything missing or out of range sets `bad` and reads as zero, so check once, with
 * message_done(), before acting on what was read. */
typedef struct message {
    message_kind kind;
    bytes rest;
    bool bad;
} message;

uint64_t message_get(message *m);
uint64_t message_get_below(message *m, uint64_t limit);
/* A number of items that follow, so no more than the message could hold. */
size_t message_get_count(message *m);
/* Points into the message. */
const char *message_get_text(message *m);
void message_get_shape(message *m, shape *out);
/* Checks that the data is inside `a`, aligned, and whole. */
void message_get_tensor(message *m, const shared_arena *a, tensor *out);
void message_get_error(message *m, error *out);
/* Frees what message_put_spans() listed. */
void message_free_spans(message *m, shared_arena *a);

static inline bool message_done(const message *m) {
    return !m->bad && m->rest.size == 0;
}

/* Blocking, for the runner. Both return false once the other end is gone. `*fd` is the descriptor
 * that came with the message, or -1. */
bool message_send(int socket, buffer *b);
bool message_receive(int socket, buffer *storage, message *out, int *fd);
