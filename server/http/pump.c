#include "server/http/pump.h"

static void keep_awake(uv_idle_t *handle) {
    (void)handle;
}

static void run(pump *p);

static void before_poll(uv_prepare_t *handle) {
    run(handle->data);
}

static void after_poll(uv_check_t *handle) {
    run(handle->data);
}

void pump_wake(pump *p) {
    p->is_woken = true;
    uv_idle_start(p->awake, keep_awake);
    uv_prepare_start(p->early_run, before_poll);
    uv_check_start(p->run, after_poll);
}

bool pump_is_awake(const pump *p) {
    return uv_is_active((uv_handle_t *)p->awake);
}

static void on_sockets(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    pump_wake(poll->data);
}

static void on_rest_end(uv_timer_t *timer) {
    pump_wake(timer->data);
}

/* One run serves every socket that the poll has found, or every reply that letters have brought. */
static void run(pump *p) {
    uv_prepare_stop(p->early_run);
    bool was_woken = p->is_woken;
    p->is_woken = false;
    MHD_run(p->library);

    /* It has no timeouts of its own, so any that it names means "at once". */
    if (MHD_get_timeout(p->library, &(MHD_UNSIGNED_LONG_LONG){0}) == MHD_YES) {
        uint64_t rest = p->rest(p->context, was_woken);
        if (rest == 0) return;
        timer_ensure(p->rest_end, on_rest_end, rest);
    }
    if (p->is_woken) return;
    uv_idle_stop(p->awake);
    uv_check_stop(p->run);
}

void pump_open(pump *p, struct MHD_Daemon *library, rest_chooser *rest, void *context) {
    uv_loop_t *loop = loop_current();
    *p = (pump){.library = library,
                .rest = rest,
                .context = context,
                .sockets = loop_new_handle(UV_POLL, p),
                .awake = loop_new_handle(UV_IDLE, p),
                .early_run = loop_new_handle(UV_PREPARE, p),
                .run = loop_new_handle(UV_CHECK, p),
                .rest_end = loop_new_timer(p)};
    uv_idle_init(loop, p->awake);
    uv_prepare_init(loop, p->early_run);
    uv_check_init(loop, p->run);
    uv_poll_init(loop, p->sockets,
                 MHD_get_daemon_info(library, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd);
    uv_poll_start(p->sockets, UV_READABLE, on_sockets);
    pump_wake(p);
}

void pump_close(pump *p) {
    loop_free_handle(p->sockets);
    loop_free_handle(p->awake);
    loop_free_handle(p->early_run);
    loop_free_handle(p->run);
    loop_free_handle(p->rest_end);
}
