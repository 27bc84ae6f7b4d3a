/* One node being applied to values, and what the operators' rules are written with.
 *
 * A rule gives its outputs their shapes, and says if it works across the rows. The row axis is
 * wherever a PER_ROW length ends up, so most rules need not mention it: step_settle() finds the
 * outputs in which it has vanished or doubled. */
#pragma once

#include "base/buffer.h"
#include "graph/coupling/value.h"

#define ACROSS_ROWS "works across the rows"
#define JOINS_ROWS "joins tensors along the row axis"
#define PAIRS_ROWS "pairs each row with others"
#define MOVES_ROWS "picks, drops or moves rows"
#define ONE_SCALE "takes one scale from all the rows"

/* The call of a local function that a node lies in. */
typedef struct call {
    const onnx_node *node;
    const onnx_function *function;
    const struct call *caller;
} call;

typedef struct step {
    const onnx_node *node;
    const call *call; /* or NULL */
    int64_t opset;
    const value **inputs; /* one for each of the node's; NULL where it is left out */
    value *outputs;       /* the same, and at least MOST_FIXED_OUTPUTS; unknown at first */

    const char *how;  /* it couples rows, or NULL */
    uint64_t excused; /* a bit for each input that the rule has fully accounted for */
} step;

enum { MOST_FIXED_OUTPUTS = 4 };

/* A list of these ends with a zeroed one. A rule is applied only to inputs that are not MIXED, and
 * whose ranks are known. An output that it leaves unknown has lost any rows that they had. */
typedef struct rule {
    const char *operators; /* separated by blanks */
    void (*apply)(step *s);
} rule;

bool step_is(const step *s, const char *op_type);

bool step_has(const step *s, size_t input);
/* One that is left out is a scalar. */
const value *step_input(const step *s, size_t input);

/* NULL if it is absent. */
const onnx_attribute *step_attribute(const step *s, const char *name);
int64_t step_int(const step *s, const char *name, int64_t fallback);
bytes step_text(const step *s, const char *name);
/* A list that older opsets have as an attribute and newer ones as an input. False if it has
 * neither. If its length is not known, `out` has no elements. */
bool step_list(const step *s, const char *attribute, size_t input, value *out);

/* Counts from the end if it is negative. UNKNOWN if it is not known, or out of range. */
int axis_of(term axis, int rank);
int step_axis(const step *s, int64_t fallback, int rank); /* by the attribute "axis" */
/* Sets a bit for each axis that is listed. */
bool axes_of(const value *list, int rank, unsigned *out);

void step_couple(step *s, const char *how);
/* Couples if the rows of `v` lie along the axes from `first` to `last`. */
void step_across(step *s, const value *v, int first, int last);
/* Couples if any of these inputs has rows, since they apply to every row. */
void step_share_inputs(step *s, size_t first, size_t last);
/* The rule has dealt with what would count against it: the number of rows among the input's
 * elements, its caveat, or that its rows are in no output. */
void step_excuse(step *s, size_t input);

/* The length of an axis on which two operands meet. */
term step_meet(step *s, term a, term b);
/* Broadcasts `*into`, as NumPy would. */
void step_broadcast(step *s, value *into, const term *dims, int rank);

/* Completes the outputs once the rule, if there is one, has been applied. */
void step_settle(step *s);

/* What its cause did, for a value whose caveat has come to matter. */
const char *caveat_text(caveat c);
/* Only the shape of `v`. */
value shape_of(const value *v);
/* False if it has no rows, or they cannot be told apart. */
bool rows_differ(const value *v);
