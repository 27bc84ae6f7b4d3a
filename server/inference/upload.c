#include "server/inference/upload.h"

#include "server/event/loop.h"

/* It has stopped if it is silent for the first, or takes the second over a trusted part. */
#define LONGEST_SILENCE (250 * MILLISECOND)
#define LONGEST_PART SECOND

void upload_init(upload *u) {
    *u = (upload){0};
    list_init(&u->link);
}

void upload_end(upload *u) {
    list_remove(&u->link);
}

static size_t still_to_come(list *moving, uint64_t now) {
    size_t total = 0;
    LIST_EACH (moving, upload, link, u) {
        if (now - u->heard_at > LONGEST_SILENCE || now - u->marked_at > LONGEST_PART)
            upload_end(u);
        else
            total += u->rest;
    }
    return total;
}

bool upload_note(upload *u, list *moving, const charge *c, size_t arrived, size_t declared,
                 error *err) {
    u->rest = declared - arrived;
    u->heard_at = loop_time();
    if (u->rest == 0) {
        upload_end(u);
        return true;
    }
    if (arrived < u->mark + declared / UPLOAD_TRUST) return true;
    u->mark = arrived;
    u->marked_at = u->heard_at;
    if (!list_empty(&u->link)) return true;
    if (!charge_check(c, declared, still_to_come(moving, u->heard_at), err)) return false;
    list_append(moving, &u->link);
    return true;
}
