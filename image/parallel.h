/* Spreads the parts of one picture's work over threads that last only as long as the call. */
#pragma once

#include "base/util.h"

typedef void parallel_job(void *context, size_t index);

/* Runs jobs 0 to count - 1, started in that order, on up to `threads` threads, of which the
 * caller's is one. If no other can be started, the caller does them all. */
void parallel_for(unsigned threads, size_t count, parallel_job *job, void *context);

/* How many parts of at most `each` make up `total`. */
static inline size_t parts_of(size_t total, size_t each) {
    return (total + each - 1) / each;
}
