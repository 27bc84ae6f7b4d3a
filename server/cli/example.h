/* Requests that a model accepts, as lines for a shell. */
#pragma once

#include "server/http/listener.h"
#include "server/models/model.h"

/* How a client on this machine reaches a server. */
typedef struct example_server {
    origin origin;
    bool has_tls, wants_key;
    bytes host_header; /* empty unless --allowed-hosts would refuse the origin's; borrowed */
} example_server;

example_server example_server_at(const options *o, unsigned port);

/* Each is for a model that takes such input. */
void example_put_tensors(buffer *out, const model *loaded, const example_server *s);
void example_put_photo(buffer *out, const model_info *m, const example_server *s);
void example_put_text(buffer *out, const model_info *m, const example_server *s);

/* The request that the model is meant for: one of those, or a record. */
void example_put_request(buffer *out, const model *loaded, const example_server *s);
