/* Tells lasting overload from a burst, and from many clients who each wait for their answer. In
 * those two, first come is rightly first served. In overload it would spend every run on a client
 * who is about to give up, so the newest goes first. */
#pragma once

#include "base/util.h"

/* Zeroed, it has seen none. */
typedef struct overload {
    float evidence; /* the share of recent events that spoke for it */
    size_t longest; /* that the queue has been since it was empty */
} overload;

/* A request finds `length` others waiting, the oldest of them for `waited`. */
void overload_note_arrival(overload *o, size_t length, bool is_full, uint64_t waited);
void overload_note_answer(overload *o);
/* A request was given up after `waited`, by its client or at a deadline. */
void overload_note_loss(overload *o, uint64_t waited);

bool overload_is_on(const overload *o);
