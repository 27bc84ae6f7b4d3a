#include "providers/device_lock.h"

#include <pthread.h>
#include <time.h>

/* A waiting writer stops new readers, or a busy device would never be free. Loads have a lock of
 * their own, so that runs go on while a capture waits for a long one. */
static pthread_rwlock_t runs = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                        loads = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

enum { SECONDS_FOR_LOADS = 8, SECONDS_FOR_RUNS = 1 };

static void enter(const backend *b, pthread_rwlock_t *shared) {
    if (b->provider->one_at_a_time)
        pthread_rwlock_wrlock(&runs);
    else if (b->provider->capture_option)
        pthread_rwlock_rdlock(shared);
}

static void leave(const backend *b, pthread_rwlock_t *shared) {
    if (b->provider->one_at_a_time)
        pthread_rwlock_unlock(&runs);
    else if (b->provider->capture_option)
        pthread_rwlock_unlock(shared);
}

void device_enter(const backend *b) {
    enter(b, &runs);
}

void device_leave(const backend *b) {
    leave(b, &runs);
}

void device_enter_to_load(const backend *b) {
    enter(b, &loads);
}

void device_leave_load(const backend *b) {
    leave(b, &loads);
}

static bool take_within(pthread_rwlock_t *lock, time_t seconds) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_sec += seconds;
    return pthread_rwlock_timedwrlock(lock, &until) == 0;
}

bool device_enter_alone(const backend *b, error *err) {
    if (b->provider->one_at_a_time) {
        device_enter(b);
        return true;
    }
    if (take_within(&loads, SECONDS_FOR_LOADS)) {
        if (take_within(&runs, SECONDS_FOR_RUNS)) return true;
        pthread_rwlock_unlock(&loads);
    }
    return error_set(err, ERR_UNAVAILABLE, "the device was too busy; that will be tried again");
}

void device_leave_alone(const backend *b) {
    pthread_rwlock_unlock(&runs);
    if (!b->provider->one_at_a_time) pthread_rwlock_unlock(&loads);
}
