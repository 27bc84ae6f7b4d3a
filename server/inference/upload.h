/* Keeps large uploads from spoiling each other. Only what has arrived is charged, so more could
 * begin than can finish, and each would be refused near its end. An upload that is under way
 * therefore has its rest set against newcomers, for as long as it keeps moving. */
#pragma once

#include "server/inference/ledger.h"

/* A length is only the client's word, which counts once this part of it has arrived. */
enum { UPLOAD_TRUST = 32 };

typedef struct upload {
    list link;         /* among those that are moving */
    size_t rest, mark; /* what had arrived at `marked_at` */
    uint64_t heard_at, marked_at;
    bool is_over;
} upload;

void upload_init(upload *u);
/* Fails if the rest of it will not fit beside the rests of those in `moving`. For any thread. */
bool upload_note(upload *u, list *moving, const charge *c, size_t arrived, size_t declared,
                 error *err);
/* Accepts being called again. */
void upload_end(upload *u);
