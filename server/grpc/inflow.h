/* The client's side of a call: turns its bytes into messages, and relays those. A unary call must
 * have exactly one. A stream is read only so far ahead of its answers; the rest waits here, and the
 * client is given no room for more. For the I/O thread. */
#pragma once

#include "server/grpc/backlog.h"
#include "server/grpc/plan.h"
#include "server/http/pace.h"

/* Zeroed, it reads nothing. */
typedef struct inflow {
    uint64_t received, read; /* bytes */
    bool is_open;            /* until its end has been relayed, or it is stopped */

    /* Private. */
    const grpc_plan *plan;
    relay *relay;
    bool is_stream, client_is_done;
    message_reader reader;
    backlog backlog;
    rpc_message *only; /* a unary call's, until it is known to be that */
    size_t latest_size;
    size_t unanswered, unanswered_bytes, largest_response;
    uint64_t cut_at; /* no message may begin from here on */
    pace pace;
} inflow;

/* For a call that has begun, and has a method. */
void inflow_open(inflow *in, const grpc_plan *plan, relay *r);
void inflow_add(inflow *in, bytes data);
/* The client has sent all. */
void inflow_finish(inflow *in);
/* The client has been sent all of a response. */
void inflow_note_answer(inflow *in, size_t request_size, size_t response_size);

/* Has the call fail, once the messages that were relayed have been answered. */
void inflow_fail(inflow *in, const error *why);
/* For shutting down: has a stream fail after the messages that have begun to arrive. */
void inflow_cut_off(inflow *in);
/* Fails it if the client is too slow. With `is_excused`, the server has not been reading. */
void inflow_check(inflow *in, bool is_excused, uint64_t now);
/* Frees what it holds, and tells nobody. Accepts being called again. */
void inflow_stop(inflow *in);

static inline message_gap inflow_gap(const inflow *in) {
    return message_reader_gap(&in->reader);
}

/* The memory that no message is charged for. */
size_t inflow_uncharged(const inflow *in);
