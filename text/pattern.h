/* Something to look for in text: a string, a regular expression, or any one character of a class.
 * Threads may share one. */
#pragma once

#include "text/component.h"
#include "text/unicode.h"
#include "text/workspace.h"

typedef struct pattern pattern;

pattern *pattern_of_class(char_class *holds);
/* `text` is not empty. */
pattern *pattern_of_text(bytes text);
pattern *pattern_of_regex(bytes source, error *err);
/* From a component's option "pattern". NULL once that has failed. */
pattern *pattern_read(component *c);
void pattern_free(pattern *p);

/* Whether a match may go on from a word through the next without end, as ".*" does. What is found
 * at one end of a text can then depend on its other end. */
bool pattern_reaches_far(const pattern *p);

typedef struct match {
    size_t start, end;
    bool any; /* has been found yet */
} match;

/* Moves `m`, which begins zeroed, to the next match. It may be empty. */
bool pattern_next(const pattern *p, workspace *w, bytes text, match *m);
