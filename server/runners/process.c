#include "server/runners/process.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/list.h"
#include "server/event/loop.h"
#include "server/runners/channel.h"
#include "server/runners/environment.h"

#define RELEASE_DELAY (100 * MILLISECOND)
#define STOP_TIMEOUT (30 * SECOND)

struct process {
    list link;
    size_t references; /* the living child, and each held output */
    const process_events *events;
    void *owner;

    uv_process_t *child; /* NULL once it has ended */
    channel *control;    /* NULL once it is stopping */
    uv_timer_t *timer;   /* flushes releases; then, bounds the stop */
    const shared_arena *inputs;
    int far_end; /* the child's end of `control`, kept until it first speaks; then -1 */
    error refusal;
    char step[160];

    shared_arena *outputs;
    buffer releases;
};

static list living = {&living, &living};
static size_t held_bytes;

static void unreference(process *p) {
    if (--p->references > 0) return;
    shared_arena_destroy(p->outputs);
    buffer_free(&p->releases);
    free(p);
}

static void close_far_end(process *p) {
    if (p->far_end >= 0) close(p->far_end);
    p->far_end = -1;
}

static void on_message(void *owner, message *m) {
    process *p = owner;
    close_far_end(p);
    if (m && m->kind == MSG_STEP)
        snprintf(p->step, sizeof p->step, "%s", message_get_text(m));
    else if (m && m->kind == MSG_FAILED)
        message_get_error(m, &p->refusal);
    else if (!(m && p->events->message(p->owner, m)) && p->refusal.kind == ERR_NONE)
        process_distrust(p);
}

static void close_handles(process *p) {
    list_remove(&p->link);
    close_far_end(p);
    channel_close(p->control);
    loop_free_handle(p->child);
    loop_free_handle(p->timer);
    p->control = NULL;
    p->child = NULL;
}

static bool start_child(process *p, error *err);

static void on_end(uv_process_t *child, int64_t status, int signal) {
    process *p = child->data;
    p->child = NULL; /* reaped: its id may be another's by now */
    loop_free_handle(child);
    /* A runner ignores SIGHUP from its first line on, so this one has yet to read its config. */
    if (signal == SIGHUP && p->control && p->far_end >= 0 && start_child(p, &p->refusal)) return;
    if (p->control) channel_drain(p->control);
    close_handles(p);

    process_end end = {
        .status = (int)status, .signal = signal, .step = p->step, .refusal = p->refusal};
    const char *name = sigabbrev_np(signal);
    if (signal)
        snprintf(end.how, sizeof end.how, "SIG%s (%s)", name ? name : "?", strsignal(signal));
    else
        snprintf(end.how, sizeof end.how, "exit status %d", end.status);
    p->events->ended(p->owner, &end);
    unreference(p);
}

/* Looked up once: after an upgrade has replaced the binary, /proc names a deleted file. */
static char *runner_path(void) {
    static char *path;
    if (!path) path = path_beside_program("inferd-runner");
    return path;
}

static bool start_child(process *p, error *err) {
    /* Standard output is the front's: a library's chatter must not land in a command's result. */
    uv_stdio_container_t files[] = {
        [STDIN_FILENO] = {UV_IGNORE, .data.fd = -1},
        [STDOUT_FILENO] = {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [STDERR_FILENO] = {UV_INHERIT_FD, .data.fd = STDERR_FILENO},
        [RUNNER_CONTROL_FD] = {UV_INHERIT_FD, .data.fd = p->far_end},
        [RUNNER_INPUTS_FD] = {UV_INHERIT_FD, .data.fd = shared_arena_fd(p->inputs)},
        [RUNNER_OUTPUTS_FD] = {UV_INHERIT_FD, .data.fd = shared_arena_fd(p->outputs)},
    };
    uv_process_options_t how = {.exit_cb = on_end,
                                .file = runner_path(),
                                .args = (char *[]){runner_path(), NULL},
                                .env = environment_without_secrets(),
                                .stdio_count = COUNT_OF(files),
                                .stdio = files};
    p->child = loop_new_handle(UV_PROCESS, p);
    int failure = uv_spawn(uv_default_loop(), p->child, &how);
    free((void *)how.env);
    if (errno_is_shortage(-failure))
        return error_set(err, ERR_UNAVAILABLE, "cannot start %s: %s%s", how.file,
                         uv_strerror(failure), failure == UV_EAGAIN ? PROCESS_LIMIT_CURE : "");
    return !failure || error_set(err, ERR_INTERNAL,
                                 "cannot start %s, which must lie beside "
                                 "inferd: %s",
                                 how.file, uv_strerror(failure));
}

static void send_start(process *p, const runner_config *in) {
    buffer b = {0};
    message_begin(&b, MSG_START);
    runner_config_put(&b, in);
    process_send(p, &b, -1);
    buffer_free(&b);
}

process *process_spawn(const process_plan *plan, const process_events *events, void *owner,
                       error *err) {
    process *p = xmalloc(sizeof *p);
    *p = (process){.references = 1,
                   .events = events,
                   .owner = owner,
                   .timer = loop_new_timer(p),
                   .inputs = plan->inputs,
                   .far_end = -1,
                   .step = "starting"};
    list_append(&living, &p->link);

    if ((p->outputs = shared_arena_create(ARENA_READER, err)) &&
        (p->control = channel_open(on_message, p, &p->far_end, err)) && start_child(p, err)) {
        send_start(p, &plan->config);
        return p;
    }
    close_handles(p);
    unreference(p);
    return NULL;
}

int process_id(const process *p) {
    return p->child ? p->child->pid : 0;
}

const char *process_step(const process *p) {
    return p->step;
}

void process_send(process *p, buffer *b, int fd) {
    if (p->control && !channel_send(p->control, b, fd)) process_kill(p);
}

static void on_stop_timeout(uv_timer_t *timer) {
    process_kill(timer->data);
}

void process_stop(process *p) {
    if (!p->child) return;
    channel_close(p->control);
    p->control = NULL;
    timer_once(p->timer, on_stop_timeout, STOP_TIMEOUT);
}

void process_distrust(process *p) {
    if (p->control) process_kill(p);
}

void process_kill(process *p) {
    if (p->child) uv_process_kill(p->child, SIGKILL);
}

void process_kill_all(void) {
    LIST_EACH (&living, process, link, p)
        process_kill(p);
}

const shared_arena *process_outputs(const process *p) {
    return p->outputs;
}

void process_hold_output(process *p, const tensor *t) {
    p->references++;
    held_bytes += t->size;
}

void process_put_releases(process *p, buffer *b) {
    message_put_spans(b, buffer_view(&p->releases));
    p->releases.size = 0;
}

static void flush_releases(uv_timer_t *timer) {
    process *p = timer->data;
    if (p->releases.size == 0) return;
    buffer b = {0};
    message_begin(&b, MSG_RELEASE);
    process_put_releases(p, &b);
    process_send(p, &b, -1);
    buffer_free(&b);
}

void process_release_output(process *p, const tensor *t) {
    held_bytes -= t->size;
    if (p->control) {
        span block = shared_arena_span(p->outputs, t->data, t->size);
        buffer_append(&p->releases, &block, sizeof block);
        timer_ensure(p->timer, flush_releases, RELEASE_DELAY);
    }
    unreference(p);
}

size_t process_output_bytes(void) {
    return held_bytes;
}

static uint64_t resident_bytes(int pid) {
    char path[32];
    buffer text = {0};
    snprintf(path, sizeof path, "/proc/%d/statm", pid);
    const char *second_field =
        file_read(path, 256, &text, &(error){0}) ? strchr(buffer_text(&text), ' ') : NULL;
    uint64_t pages = second_field ? strtoull(second_field, NULL, 10) : 0;
    buffer_free(&text);
    return pages * (uint64_t)sysconf(_SC_PAGESIZE);
}

uint64_t resident_bytes_of_front(void) {
    return resident_bytes(getpid());
}

uint64_t resident_bytes_of_runners(void) {
    uint64_t total = 0;
    LIST_EACH (&living, process, link, p)
        total += resident_bytes(process_id(p));
    return total;
}
