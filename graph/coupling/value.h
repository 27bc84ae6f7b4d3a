/* What is known of a tensor, in place of its content. */
#pragma once

#include "graph/coupling/term.h"
#include "graph/schema.h"

/* How it stands to the rows. Each is worse than the one before. */
typedef enum spread {
    SHARED, /* the same whatever the rows are, as weights are */
    BY_ROW, /* one axis is PER_ROW, and each row has its own part of that axis */
    MIXED,  /* one row can affect another's part, or where they lie is not known */
} spread;

/* What makes a BY_ROW value harmless only to the few operators that undo it. */
typedef enum caveat {
    NO_CAVEAT,
    NUMBERED, /* it holds its row's position times `stride`, plus something less than `stride` */
    PADDED,   /* to the length of the longest row */
} caveat;

#define USES_ROW_COUNT "uses the number of rows"
#define LOSES_ROWS "may mix the rows: inferd cannot follow them through it"

enum { MOST_AXES = 8, MOST_ELEMENTS = 2 * MOST_AXES, UNKNOWN = -1 };

typedef struct value {
    spread spread;
    bool from_inputs; /* if not, its rows are all alike, as a constant's are once it is expanded */
    bool is_place; /* it comes from an ArgMax or the like, so no request can make it just any number
                    */
    const onnx_node *cause; /* that mixed it or gave it its caveat; or else that made it */
    const char *how;        /* what `cause` did, if it is MIXED */

    int rank; /* or UNKNOWN */
    term dims[MOST_AXES];
    term laps; /* how many times the row axis goes through the rows: S, once [S, rows] is flat */

    caveat caveat;
    term stride;    /* not STEADY once it can no longer be trusted to stay in its row */
    int64_t column; /* of the last axis, that is NUMBERED */

    bool is_sequence; /* all else then describes each of its tensors */
    bool is_empty;    /* a sequence or an optional value that holds no tensor */

    bool has_elements; /* only a small SHARED value can */
    int count;
    term elements[MOST_ELEMENTS];
} value;

value value_unknown(void);
value value_of_rank(int rank); /* whose axes have unknown lengths */
value value_of_dims(const int64_t *dims, size_t rank);
value value_of_tensor(const onnx_tensor *t);
value value_of_list(const term *elements, size_t count);
value value_mixed(const onnx_node *cause, const char *how);

/* The axis that the rows lie along, or UNKNOWN. */
int value_row_axis(const value *v);
/* Whether an element depends on the number of rows. */
bool value_counts_rows(const value *v);
/* Whether a request can make its elements any numbers. */
bool value_is_free(const value *v);
/* Whether it is one known number. */
bool value_number(const value *v, int64_t *out);

/* Gives it unknown elements, if it is small enough to have any. */
bool value_make_elements(value *v);
void value_drop_elements(value *v);

/* An axis that is out of range, or one too many, makes the whole value unknown. */
void value_insert_axis(value *v, int axis, term length);
void value_append_axes(value *v, const term *dims, int count);
void value_remove_axis(value *v, int axis);

/* Whether they are known to differ in rank, or in where their rows lie. */
bool values_clash(const value *a, const value *b);
/* What holds whichever of the two it is. `chooser` is the node that decides. */
value value_either(const value *a, const value *b, const onnx_node *chooser);
