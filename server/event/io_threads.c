#include "server/event/io_threads.h"

#include <assert.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

#include "server/event/loop.h"

typedef struct mailbox {
    pthread_mutex_t lock; /* of the inbox */
    list inbox;
    uv_async_t *bell;

    /* Only for its own thread. */
    list *outboxes; /* one for each of `mailboxes` */
    uv_idle_t *sender;
} mailbox;

typedef struct io_thread {
    pthread_t id;
    uv_loop_t loop;
    size_t mailbox;
    size_t connections; /* the main thread's to count */
    letter stop;
} io_thread;

enum { MAIN = 0 };

static mailbox *mailboxes;
static io_thread *threads;
static size_t mailbox_count, thread_count;
static _Thread_local mailbox *own;

static void deliver(list *letters) {
    for (letter *l; (l = LIST_FIRST(letters, letter, link));) {
        list_remove(&l->link);
        l->handle(l);
    }
}

static void read_inbox(uv_async_t *bell) {
    mailbox *m = bell->data;
    list letters;
    list_init(&letters);
    pthread_mutex_lock(&m->lock);
    list_splice(&letters, &m->inbox);
    pthread_mutex_unlock(&m->lock);
    deliver(&letters);
}

static void send_to(size_t index) {
    mailbox *to = &mailboxes[index];
    if (list_empty(&own->outboxes[index])) return;
    pthread_mutex_lock(&to->lock);
    list_splice(to->inbox.prev, &own->outboxes[index]);
    pthread_mutex_unlock(&to->lock);
    uv_async_send(to->bell);
}

static void send_all(uv_idle_t *sender) {
    deliver(&own->outboxes[own - mailboxes]);
    for (size_t i = 0; i < mailbox_count; i++)
        send_to(i);
    uv_idle_stop(sender);
}

static void post(size_t to, letter *l, letter_handler *handle) {
    l->handle = handle;
    list_append(&own->outboxes[to], &l->link);
    uv_idle_start(own->sender, send_all);
}

void post_to_main(letter *l, letter_handler *handle) {
    post(MAIN, l, handle);
}

void post_to_io(size_t thread, letter *l, letter_handler *handle) {
    post(threads[thread].mailbox, l, handle);
}

static void mailbox_open(mailbox *m, uv_loop_t *loop) {
    *m = (mailbox){.lock = PTHREAD_MUTEX_INITIALIZER,
                   .bell = loop_new_handle(UV_ASYNC, m),
                   .outboxes = xcalloc(mailbox_count, sizeof(list)),
                   .sender = loop_new_handle(UV_IDLE, m)};
    list_init(&m->inbox);
    for (size_t i = 0; i < mailbox_count; i++)
        list_init(&m->outboxes[i]);
    uv_async_init(loop, m->bell, read_inbox);
    uv_idle_init(loop, m->sender);
}

static void mailbox_close(mailbox *m) {
    loop_free_handle(m->bell);
    loop_free_handle(m->sender);
    free(m->outboxes);
}

static void *serve(void *thread) {
    io_thread *t = thread;
    own = &mailboxes[t->mailbox];
    loop_adopt(&t->loop);
    uv_run(&t->loop, UV_RUN_DEFAULT);
    send_all(own->sender);
    return NULL;
}

/* The main thread opens and closes the loop, since others may ring its bell at any time between. */
static void close_loop(io_thread *t) {
    mailbox_close(&mailboxes[t->mailbox]);
    uv_run(&t->loop, UV_RUN_DEFAULT);
    int busy = uv_loop_close(&t->loop);
    assert(!busy);
}

static bool start(io_thread *t, error *err) {
    int failure = uv_loop_init(&t->loop);
    if (failure)
        return error_set(err, ERR_UNAVAILABLE, "%s; check the limit on descriptors (ulimit -n)",
                         uv_strerror(failure));
    mailbox_open(&mailboxes[t->mailbox], &t->loop);
    if ((failure = pthread_create(&t->id, NULL, serve, t))) {
        close_loop(t);
        return error_set(err, ERR_UNAVAILABLE, "%s" PROCESS_LIMIT_CURE, strerror(failure));
    }
    pthread_setname_np(t->id, "inferd-io");
    return true;
}

bool io_threads_open(size_t count, error *err) {
    mailbox_count = count > 1 ? count + 1 : 1;
    mailboxes = xcalloc(mailbox_count, sizeof *mailboxes);
    threads = xcalloc(count, sizeof *threads);
    mailbox_open(own = &mailboxes[MAIN], loop_current());
    for (; thread_count < count; thread_count++) {
        io_thread *t = &threads[thread_count];
        t->mailbox = count > 1 ? thread_count + 1 : MAIN;
        if (t->mailbox != MAIN && !start(t, err))
            return error_within(err, "cannot start %zu threads (--io-threads)", count);
    }
    return true;
}

static void stop(letter *l) {
    uv_stop(&CONTAINER_OF(l, io_thread, stop)->loop);
}

void io_threads_close(void) {
    if (!own) return;
    for (io_thread *t = threads; t < threads + thread_count && t->mailbox != MAIN; t++) {
        post(t->mailbox, &t->stop, stop);
        send_to(t->mailbox);
        pthread_join(t->id, NULL);
        close_loop(t);
    }
    thread_count = 0;
    read_inbox(own->bell);
    deliver(&own->outboxes[MAIN]);
    mailbox_close(own);
    own = NULL;
    free(mailboxes);
    free(threads);
}

size_t io_thread_count(void) {
    return thread_count;
}

typedef struct errand {
    letter letter;
    void (*run)(void *context, size_t thread);
    void *context;
    size_t thread;
    sem_t done;
} errand;

static void run_errand(letter *l) {
    errand *e = CONTAINER_OF(l, errand, letter);
    e->run(e->context, e->thread);
    sem_post(&e->done);
}

void io_threads_each(void (*run)(void *context, size_t thread), void *context) {
    assert(on_loop_thread());
    if (thread_count == 1) {
        run(context, 0);
        return;
    }
    errand e = {.run = run, .context = context};
    sem_init(&e.done, 0, 0);
    for (; e.thread < thread_count; e.thread++) {
        post_to_io(e.thread, &e.letter, run_errand);
        send_to(threads[e.thread].mailbox);
        while (sem_wait(&e.done) != 0) /* a signal */
            continue;
    }
    sem_destroy(&e.done);
}

size_t io_thread_take(void) {
    size_t least = 0;
    for (size_t i = 1; i < thread_count; i++)
        if (threads[i].connections < threads[least].connections) least = i;
    threads[least].connections++;
    return least;
}

void io_thread_release(size_t thread) {
    threads[thread].connections--;
}
