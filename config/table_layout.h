/* The columns that a model's inputs make, for clients that send records. It is worked out as the
 * model loads; after that any thread may read it. */
#pragma once

#include "base/operator_summary.h"
#include "base/signature.h"
#include "config/text_file.h"

enum { MOST_COLUMNS = 65536 };

/* "table" in inferd.json. */
typedef struct table_settings {
    json_t *columns;    /* an array of distinct strings, or NULL */
    char *missing_text; /* what null stands for in a column of strings, or NULL */
} table_settings;

bool table_settings_read(table_settings *s, json_t *object, error *err);
void table_settings_free(table_settings *s);

typedef struct table_column {
    const char *name;
    const tensor_spec *spec; /* of its input, on the wire */
    size_t input;
    /* How many values it takes from a row that is a flat list; 0 if its shape leaves that open. */
    size_t width;
    size_t span;                 /* how many columns its input has from this one on */
    size_t place;                /* how many it has before this one */
    const column_set *unimputed; /* those of its input that refuse NaN, or NULL */
} table_column;

/* Either `table.columns` names each value of a row, or each input is a column. It borrows from the
 * settings and the signature. */
typedef struct table_layout {
    table_column *columns; /* in the order of a row that is a list, and then the optional ones */
    size_t count, required;
    size_t width; /* of the required columns together */
    bool is_named;
    const table_column **by_name;

    bool predicts; /* it gives labels or estimates, so that NaN in an output is a failure */
} table_layout;

/* Fails if the settings do not fit the inputs. Free `out` either way. */
bool table_layout_make(const signature *wire, const operator_summary *operators,
                       const table_settings *s, table_layout *out, error *err);
void table_layout_free(table_layout *t);

/* By its name, or by the one that skl2onnx makes of that. NULL if there is none. */
const table_column *table_find_column(const table_layout *t, bytes name);
/* The first column of the input with this name, or NULL. */
const table_column *table_find_input(const table_layout *t, bytes name);

/* Whether its one input holds several values a row, which nothing names. */
static inline bool table_lacks_names(const table_layout *t) {
    return !t->is_named && t->required == 1 && t->width != 1;
}
