/* O_NONBLOCK would spare the thread, but every process that shares the pipe or terminal would get
 * it too. */
#include "base/log_sink.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define MOST_HELD MIB
#define STALLED_AFTER (500 * MILLISECOND)
#define LONGEST_FLUSH (5 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_lines = PTHREAD_COND_INITIALIZER;
static buffer queue; /* under the lock */

static atomic_size_t held; /* in the queue, and being written */
static _Atomic uint64_t moved_at, dropped, unreported;
static bool has_thread;
static loss_writer *put_loss;
static struct sigaction previous[NSIG];

static void drop(uint64_t count) {
    dropped += count;
    unreported += count;
}

static bool write_all(bytes text) {
    while (text.size > 0) {
        ssize_t size = write(STDERR_FILENO, text.data, text.size);
        if (size >= 0)
            text = bytes_after(text, (size_t)size);
        else if (errno == EAGAIN) /* another process has set O_NONBLOCK */
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    moved_at = clock_now();
    return true;
}

static void report_loss(void) {
    uint64_t count = put_loss ? atomic_exchange(&unreported, 0) : 0;
    if (count == 0) return;
    buffer line = {0};
    put_loss(&line, count);
    if (!write_all(buffer_view(&line))) unreported += count;
    buffer_free(&line);
}

/* Whole lines, and if possible no more than a pipe takes in one piece: otherwise those of the front
 * and the runners would interleave. */
static bytes first_lines(bytes text) {
    const char *end = memrchr(text.data, '\n', MIN(text.size, PIPE_BUF));
    if (!end) end = memchr(text.data, '\n', text.size);
    return (bytes){text.data, (size_t)(end + 1 - text.data)};
}

static void write_lines(bytes rest) {
    while (rest.size > 0) {
        bytes lines = first_lines(rest);
        if (!write_all(lines))
            for (size_t i = 0; i < lines.size; i++)
                drop(lines.data[i] == '\n');
        rest = bytes_after(rest, lines.size);
    }
}

static void *write_forever(void *unused) {
    for (buffer taken = {0};; taken.size = 0) {
        pthread_mutex_lock(&lock);
        while (queue.size == 0)
            pthread_cond_wait(&has_lines, &lock);
        buffer emptied = taken;
        taken = queue;
        queue = emptied;
        pthread_mutex_unlock(&lock);

        write_lines(buffer_view(&taken));
        /* The room comes first, or lines dropped during the report would get none. The last byte
         * keeps a flush waiting for it. */
        held -= taken.size - 1;
        report_loss();
        held--;
    }
    return unused;
}

void log_sink_put(bytes line) {
    if (!has_thread) {
        write_lines(line);
        report_loss();
        return;
    }
    pthread_mutex_lock(&lock);
    if (held == 0) moved_at = clock_now();
    if (held + line.size <= MOST_HELD) {
        buffer_append(&queue, line.data, line.size);
        held += line.size;
    } else {
        drop(1);
    }
    pthread_mutex_unlock(&lock);
    pthread_cond_signal(&has_lines);
}

void log_sink_flush(void) {
    uint64_t end = clock_now() + LONGEST_FLUSH;
    while (held > 0 && clock_now() < MIN(moved_at + STALLED_AFTER, end))
        poll(NULL, 0, 1);
}

uint64_t log_sink_dropped(void) {
    return dropped;
}

static void on_crash(int number, siginfo_t *info, void *context) {
    (void)context;
    log_sink_flush();
    /* A fault happens again when this returns, with its address intact for a debugger. */
    sigaction(number, &previous[number], NULL);
    if (info->si_code <= 0) raise(number);
}

static bool start_thread(void) {
    pthread_attr_t how;
    sigset_t all;
    sigfillset(&all);
    pthread_attr_init(&how);
    pthread_attr_setsigmask_np(&how, &all);
    pthread_attr_setdetachstate(&how, PTHREAD_CREATE_DETACHED);
    bool ok = pthread_create(&(pthread_t){0}, &how, write_forever, NULL) == 0;
    pthread_attr_destroy(&how);
    return ok;
}

void log_sink_detach(loss_writer *describe_loss) {
    put_loss = describe_loss;
    /* A file has no reader to wait for, and what is written at once survives even SIGKILL. */
    struct stat target;
    if (fstat(STDERR_FILENO, &target) == 0 && S_ISREG(target.st_mode)) return;
    if (!(has_thread = start_thread())) return;

    atexit(log_sink_flush);
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_sigaction = on_crash, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &action, &previous[crashes[i]]);
}
