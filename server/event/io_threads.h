/* The threads that serve connections, each with a loop of its own, and the letters by which they
 * and the main thread give each other work. Whatever a letter is about has one owner at a time.
 *
 * A lone I/O thread is the main thread itself. Letters then take the same way, and wake nobody. */
#pragma once

#include "base/error.h"
#include "base/list.h"

typedef struct letter letter;
typedef void letter_handler(letter *l);

/* Part of what it is about. It can be posted again once its handler has been called. */
struct letter {
    list link;
    letter_handler *handle;
};

/* For the main thread and the I/O threads. Letters leave together, after the callback that posted
 * them has returned and before its loop sleeps. Those from one thread to another keep their order.
 */
void post_to_main(letter *l, letter_handler *handle);
void post_to_io(size_t thread, letter *l, letter_handler *handle);

/* The rest is for the main thread. */

/* Close them whether this succeeds or not. */
bool io_threads_open(size_t count, error *err);
/* Their handles must have been closed. Delivers their last letters. Accepts none being open. */
void io_threads_close(void);
size_t io_thread_count(void);

/* Calls `run` on each in turn, and blocks meanwhile: so it is for starting and stopping. */
void io_threads_each(void (*run)(void *context, size_t thread), void *context);

/* For a new connection: the thread that has the fewest. */
size_t io_thread_take(void);
void io_thread_release(size_t thread);
