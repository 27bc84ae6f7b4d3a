#include "image/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_THREADS = 64 };

typedef struct team {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
} team;

static void *work(void *shared) {
    team *t = shared;
    for (size_t index; (index = atomic_fetch_add(&t->next, 1)) < t->count;)
        t->job(t->context, index);
    return NULL;
}

void parallel_for(unsigned threads, size_t count, parallel_job *job, void *context) {
    team t = {.job = job, .context = context, .count = count};
    pthread_t helpers[MAX_THREADS];
    size_t wanted = MIN(MIN(threads, MAX_THREADS), count), started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, work, &t) == 0)
        started++;
    work(&t);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
