/* Unicode's four normal forms. utf8proc has the tables, but its own normalizer loses track of where
 * each character came from, and sorts a run of marks in quadratic time. */
#pragma once

#include "text/workspace.h"

typedef struct normal_form {
    bool compatible; /* the K of NFKC */
    bool composed;
} normal_form;

void normal_form_apply(normal_form form, workspace *w, passage in, draft *out);
