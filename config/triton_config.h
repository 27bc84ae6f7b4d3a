/* Triton's config.pbtxt. Most of it becomes ordinary settings; this is the rest, which says how the
 * model's tensors look to clients. */
#pragma once

#include "base/signature.h"
#include "config/sequence_settings.h"
#include "config/text_file.h"

typedef struct triton_port {
    char *name;
    bool has_type, has_dims, has_reshape;
    bool is_optional; /* counts only in an ensemble: a graph says it for itself */
    datatype type;
    shape dims, reshape; /* as clients and as the graph see it; neither has the batch */
    char *label_file;
    line_list labels;
} triton_port;

typedef struct port_list {
    triton_port *items;
    size_t count;
} port_list;

typedef struct triton_config {
    bool decides_batch_axis;
    uint64_t max_batch_size; /* above 0, every tensor has a first axis that `dims` leaves out */
    port_list inputs, outputs;
    sequence_settings sequences;
    json_t *said;   /* all of it, as pbtxt.h holds it; NULL if there is no config */
    buffer ignored; /* the fields that inferd does not implement, with commas between */
} triton_config;

void triton_config_free(triton_config *t);
/* NULL if the config does not list it. */
const triton_port *triton_find_port(const port_list *ports, const char *name);
/* The first output with a label_filename, or NULL. Its labels stand in for labels.txt. */
const triton_port *triton_first_labelled(const triton_config *t);

/* Does the following for one tensor. */
bool triton_shape_spec(const triton_port *port, bool batched, tensor_spec *spec, error *err);
/* Turns a copy of the graph's signature into the clients' view. Fails if the two disagree. */
bool triton_shape_signature(const triton_config *t, signature *s, error *err);
/* For an ensemble, which has no graph: the signature that its config declares in place of one. */
void triton_declare_signature(const triton_config *t, signature *out);
