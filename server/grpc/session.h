/* HTTP/2 on one connection, by libnghttp2: bytes in, frames out, and the limits on what a client
 * may make that cost. It does no I/O, but fills the socket's outbox. For the I/O thread. */
#pragma once

#include "server/grpc/stream.h"

typedef struct h2_session {
    stream_set streams;
    uint64_t headers_began; /* 0 unless a block of headers, or the preface, is arriving */
    uint64_t idle_since;    /* of use only while it has no streams */

    /* Private. */
    int32_t last_stream;
    bool has_gone_away;
    size_t header_bytes, header_frames; /* of that block */
    int32_t data_stream;                /* that of the latest frame, if that is DATA */
    size_t data_left;                   /* of that frame, unless it is padded */
    const uint8_t *data_end;
    uint64_t resets_paid_at; /* when those so far will have been forgotten */
} h2_session;

/* Zero it, and fill in `streams` but for its session. Close it whether this succeeds or not. */
bool session_open(h2_session *s);
/* Accepts being called again. */
void session_close(h2_session *s);

/* False if the client has broken the protocol or a limit. It is told, and the session may then only
 * be closed. */
bool session_receive(h2_session *s, bytes data);
/* How many bytes the client is sure to send, to finish the message that it is sending. */
size_t session_awaited(const h2_session *s);
/* Where the very next bytes belong, if they are all a tensor's. Reading them there spares a copy.
 */
message_gap session_next_place(const h2_session *s);
/* Moves frames to the socket. Returns whether it stopped only because the outbox is full. */
bool session_send(h2_session *s);
/* Whether neither side has anything more to say. */
bool session_is_over(const h2_session *s);

/* Asks the client to begin no more calls, but still takes those that are on their way. */
void session_warn(h2_session *s);
/* Takes no more. Those that are open go on, and the client may safely send the others elsewhere.
 * `why` may be NULL. Only the first call counts. */
void session_go_away(h2_session *s, const char *why);
