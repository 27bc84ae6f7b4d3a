/* A call as HTTP/2 has it: headers, data each way, and trailers. It keeps the call's time, and
 * counts and logs it. For the I/O thread. */
#pragma once

#include <nghttp2/nghttp2.h>

#include "server/grpc/plan.h"
#include "server/grpc/socket.h"
#include "server/http/request_id.h"

typedef struct h2_stream h2_stream;

/* All the streams of a connection. */
typedef struct stream_set {
    const grpc_plan *plan;
    client_socket *client;
    nghttp2_session *session;
    h2_socket *socket;
    id_source *ids;
    /* The session has something to send, though no bytes have come. */
    void (*wake)(struct stream_set *set);

    list members;
    bool wants_goaway; /* a call has said that the connection is to take no more */

    /* Private. */
    list spent; /* responses, which the socket may have borrowed from */
    size_t held;
    charge charge;
} stream_set;

/* Fill in the first group of fields before. */
void streams_open(stream_set *set);
/* Call it after each flush of the socket. */
void streams_free_spent(stream_set *set);
/* Ends those whose time is up. `is_blocked` is whether the socket is, so that nothing is read. */
void streams_check(stream_set *set, bool is_blocked, uint64_t now);
/* For shutting down: streams of requests end after those that have begun to arrive. */
void streams_cut_off(stream_set *set);
void streams_abort(stream_set *set, const error *why);
/* The socket must have been flushed, or never be again. */
void streams_close(stream_set *set);

/* What libnghttp2 reports, in this order. */

h2_stream *stream_open(stream_set *set, int32_t id);
void stream_on_header(h2_stream *s, bytes name, bytes value);
void stream_on_headers_end(h2_stream *s);
void stream_on_data(h2_stream *s, bytes data);
void stream_on_data_end(h2_stream *s);
/* Gives the socket the content of a DATA frame. */
void stream_send_data(h2_stream *s, size_t size);
/* As far as the client has room to send it. */
message_gap stream_gap(const h2_stream *s);
/* Frees it. False if it was reset before it had its status. */
bool stream_close(h2_stream *s);
