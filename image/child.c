#include "image/child.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "image/child_protocol.h"

/* Ten times what the slowest format takes, since the machine may be busy. */
#define BASE_TIME (10 * SECOND)
#define TIME_PER_PIXEL (2 * MICROSECOND)
#define LONGEST_TIME (600 * SECOND)

typedef struct child {
    const child_order *order;
    pid_t id;
    int answers;
    uint64_t deadline;
    bool hung, fell_silent;
} child;

static char *decoder_path;

/* Looked up once: after an upgrade has replaced the binary, /proc names a deleted file. */
static void find_decoder(void) {
    decoder_path = path_beside_program(DECODER_PROGRAM);
}

child_order child_order_for(const char *format, bytes file, uint64_t pixels) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_decoder);
    uint64_t timeout = BASE_TIME + MIN(pixels, LONGEST_TIME / TIME_PER_PIXEL) * TIME_PER_PIXEL;
    return (child_order){decoder_path, format, file, pixels, .timeout = timeout};
}

/* In a file of its own, the child can map the bytes, and nothing has to wait for it to read. */
static int copy_to_memory_file(bytes file) {
    int fd = memfd_create("image", MFD_CLOEXEC);
    for (size_t done = 0; fd >= 0 && done < file.size;) {
        ssize_t written = pwrite(fd, file.data + done, file.size - done, (off_t)done);
        if (written < 0) {
            close(fd);
            return -1;
        }
        done += (size_t)written;
    }
    return fd;
}

/* The environment may hold tokens and keys, so the child gets only what finds its libraries. */
static void choose_environment(char **out) {
    static const char *const wanted[] = {"LD_LIBRARY_PATH=", "LIBHEIF_PLUGIN_PATH="};
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        char **entry = environ;
        while (*entry && !bytes_start_with(bytes_of(*entry), bytes_of(wanted[i])))
            entry++;
        if (*entry) *out++ = *entry;
    }
}

/* Returns an errno value. */
static int spawn(child *c, int input, int output) {
    char pixels[24], seconds[24], *environment[3] = {0};
    snprintf(pixels, sizeof pixels, "%" PRIu64, c->order->pixels);
    snprintf(seconds, sizeof seconds, "%" PRIu64, c->order->timeout / SECOND + 1);
    char *arguments[] = {DECODER_PROGRAM, (char *)c->order->format, pixels, seconds, NULL};
    choose_environment(environment);

    /* In a group of its own, it is spared the Ctrl-C that asks this process to finish its work. */
    posix_spawnattr_t how;
    sigset_t signals;
    posix_spawnattr_init(&how);
    posix_spawnattr_setflags(&how, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK |
                                       POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&how, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&how, &signals);

    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int failure = posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    if (!failure) failure = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure) failure = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (!failure)
        failure = posix_spawn(&c->id, c->order->program, &files, &how, arguments, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&how);
    return failure;
}

static bool start(child *c, error *err) {
    int input = copy_to_memory_file(c->order->file), ends[2];
    if (input < 0 || pipe2(ends, O_CLOEXEC) != 0) {
        error_format(err, ERR_UNAVAILABLE, "cannot start the %s decoder: %m; try again",
                     c->order->format);
        if (input >= 0) close(input);
        return false;
    }
    if (c->order->pixels) fcntl(ends[0], F_SETPIPE_SZ, (int)MIB); /* only to be quicker */
    int failure = spawn(c, input, ends[1]);
    close(input);
    close(ends[1]);
    c->answers = ends[0];
    if (!failure) return true;

    close(c->answers);
    errno = failure;
    if (errno_is_shortage(failure))
        return error_set(err, ERR_UNAVAILABLE, "cannot start the %s decoder: %m%s",
                         c->order->format, failure == EAGAIN ? PROCESS_LIMIT_CURE : "; try again");
    return error_set(err, ERR_INTERNAL,
                     "cannot start %s, which decodes %s and must lie beside inferd: %m",
                     c->order->program, c->order->format);
}

/* A failure is explained later, by explain_silence(). */
static bool receive(child *c, void *to, size_t size) {
    for (size_t done = 0; done < size;) {
        uint64_t now = clock_now();
        if ((c->hung = now >= c->deadline)) return false;
        int wait = (int)((c->deadline - now) / MILLISECOND) + 1;
        if (poll(&(struct pollfd){c->answers, POLLIN, 0}, 1, wait) <= 0) continue;
        ssize_t got = read(c->answers, (char *)to + done, size - done);
        if ((c->fell_silent = got == 0 || (got < 0 && errno != EINTR))) return false;
        done += (size_t)MAX(got, 0);
    }
    return true;
}

static bool distrust(const child *c, error *err) {
    return error_set(err, ERR_INTERNAL,
                     "the %s decoder gave an answer that makes no sense; the image may be damaged",
                     c->order->format);
}

static bool pass_on_failure(const child *c, child_answer *answer, error *err) {
    error_kind kind = (error_kind)answer->failure;
    if (kind != ERR_INVALID && kind != ERR_TOO_LARGE && kind != ERR_UNSUPPORTED &&
        kind != ERR_UNAVAILABLE && kind != ERR_INTERNAL)
        return distrust(c, err);
    if (!*answer->cause) return distrust(c, err);
    answer->cause[sizeof answer->cause - 1] = '\0';
    for (char *at = answer->cause; *at; at++)
        if (*at < ' ' || *at > '~') *at = '?';
    return error_set(err, kind, "%s", answer->cause);
}

static bool take_answer(child *c, image *out, error *err) {
    child_answer answer;
    if (!receive(c, &answer, sizeof answer)) return false;
    if (answer.failure != ERR_NONE) return pass_on_failure(c, &answer, err);

    uint64_t area = (uint64_t)answer.width * answer.height, most = c->order->pixels;
    if (area == 0 || (most && area > most)) return distrust(c, err);
    if (c->order->density) *c->order->density = density_of(answer.density.x, answer.density.y, 1);
    *out = (image){answer.width, answer.height, 4, NULL};
    return most == 0 || (image_create(answer.width, answer.height, 4, out, err) &&
                         receive(c, out->pixels, area * 4));
}

/* Returns how it ended. One that is dying already keeps its own status in spite of the kill. */
static int finish(child *c) {
    int status = 0;
    kill(c->id, SIGKILL);
    while (waitpid(c->id, &status, 0) < 0 && errno == EINTR)
        continue;
    close(c->answers);
    return status;
}

static bool explain_silence(const child *c, int status, error *err) {
    static const char cure[] = "the image may be damaged; convert it to JPEG or PNG";
    const char *format = c->order->format;
    if (c->hung || (WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU))
        return error_set(err, ERR_DEADLINE, "the %s decoder took more than %.3g seconds; %s",
                         format, clock_seconds(c->order->timeout), cure);
    if (!WIFSIGNALED(status))
        return error_set(err, ERR_INTERNAL, "the %s decoder ended with exit status %d; %s", format,
                         WEXITSTATUS(status), cure);
    const char *name = sigabbrev_np(WTERMSIG(status));
    return error_set(err, ERR_INTERNAL, "the %s decoder died of SIG%s; %s", format,
                     name ? name : "?", cure);
}

bool child_decode(const child_order *order, image *out, error *err) {
    child c = {.order = order, .deadline = clock_now() + order->timeout};
    if (!start(&c, err)) return false;
    bool ok = take_answer(&c, out, err);
    int status = finish(&c);
    return c.hung || c.fell_silent ? explain_silence(&c, status, err) : ok;
}
