/* Takes values through a graph's nodes, and into its branches, loops and local functions. */
#pragma once

#include "graph/coupling/scope.h"

typedef struct walk {
    const onnx_model *model;
    int64_t work_left;
    unsigned depth;
    unsigned forks, choices; /* the Ifs at which it took one branch only, and a bit for each */
} walk;

walk walk_first(const onnx_model *model);
/* Starts again, to take other branches. False when none are left. */
bool walk_next(walk *w);
/* Each of these fails once the walk has been too much work, which a few functions that call each
 * other are enough for. */
bool walk_define(walk *w, scope *names, const char *name, const value *v);
bool walk_initializers(walk *w, const onnx_graph *g, scope *names);
/* Adds the outputs of its nodes to `names`, which holds its inputs and initializers. */
bool walk_main_graph(walk *w, scope *names);
