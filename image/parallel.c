#include "image/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_THREADS = 64 };

typedef struct crew {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
} crew;

static void *work(void *shared) {
    crew *c = shared;
    for (size_t index; (index = atomic_fetch_add(&c->next, 1)) < c->count;)
        c->job(c->context, index);
    return NULL;
}

void parallel_for(unsigned threads, size_t count, parallel_job *job, void *context) {
    crew c = {.job = job, .context = context, .count = count};
    pthread_t helpers[MAX_THREADS];
    size_t wanted = MIN(MIN(threads, MAX_THREADS), count), started = 0;
    while (started + 1 < wanted && pthread_create(&helpers[started], NULL, work, &c) == 0)
        started++;
    work(&c);
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
