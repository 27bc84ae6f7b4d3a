#include "server/inference/upload.h"

#include "base/clock.h"

/* It has stopped if it is silent for the first, or takes the second over a trusted part. */
#define LONGEST_SILENCE (250 * MILLISECOND)
#define LONGEST_PART SECOND

/* Of every upload, since each I/O thread looks at those of the others. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void upload_init(upload *u) {
    *u = (upload){0};
    list_init(&u->link);
}

void upload_end(upload *u) {
    pthread_mutex_lock(&lock);
    u->is_over = true;
    list_remove(&u->link);
    pthread_mutex_unlock(&lock);
}

static size_t still_to_come(list *moving, uint64_t now) {
    size_t total = 0;
    LIST_EACH (moving, upload, link, u) {
        if (now - u->heard_at > LONGEST_SILENCE || now - u->marked_at > LONGEST_PART)
            list_remove(&u->link);
        else
            total += u->rest;
    }
    return total;
}

static bool note(upload *u, list *moving, const charge *c, size_t arrived, size_t declared,
                 error *err) {
    u->rest = declared - arrived;
    u->heard_at = clock_now();
    if (u->rest == 0 || u->is_over) {
        list_remove(&u->link);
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

bool upload_note(upload *u, list *moving, const charge *c, size_t arrived, size_t declared,
                 error *err) {
    pthread_mutex_lock(&lock);
    bool fits = note(u, moving, c, arrived, declared, err);
    pthread_mutex_unlock(&lock);
    return fits;
}
