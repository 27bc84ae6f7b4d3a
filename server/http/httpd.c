#include "server/http/httpd.h"

#include <stdlib.h>
#include <unistd.h>

#include "server/event/loop.h"
#include "server/http/site.h"

#define LAST_WORDS (500 * MILLISECOND)
#define LOOK_EVERY (10 * MILLISECOND)

struct httpd {
    httpd_plan plan;
    admission *admission;
    uv_timer_t *looking; /* from the drain on, it turns the loop, so that the sites are asked */
    site *sites[];       /* by thread */
};

/* What to do on each site's own thread: one of the two. */
typedef struct round_of_sites {
    httpd *server;
    void (*act)(site *s);
    bool (*test)(const site *s);
    bool all_pass;
} round_of_sites;

static void visit(void *context, size_t thread) {
    round_of_sites *r = context;
    site *s = r->server->sites[thread];
    if (s && r->act) r->act(s);
    if (s && r->test) r->all_pass &= r->test(s);
}

static void on_each_site(httpd *h, void (*act)(site *s)) {
    io_threads_each(visit, &(round_of_sites){.server = h, .act = act});
}

static bool holds_for_each_site(httpd *h, bool (*test)(const site *s)) {
    round_of_sites r = {.server = h, .test = test, .all_pass = true};
    io_threads_each(visit, &r);
    return r.all_pass;
}

typedef struct opening {
    httpd *server;
    error *err;
    bool ok;
} opening;

static void open_site(void *context, size_t thread) {
    opening *o = context;
    o->ok = o->ok && (o->server->sites[thread] = site_open(&o->server->plan, o->err));
}

static void hand_over(void *context, client_socket *client) {
    site_add(((httpd *)context)->sites[client->thread], client);
}

httpd *httpd_open(int listener, const httpd_plan *plan, error *err) {
    httpd *h = xcalloc(1, sizeof *h + io_thread_count() * sizeof(site *));
    h->plan = *plan;
    opening o = {h, err, true};
    io_threads_each(open_site, &o);
    if (!o.ok) {
        on_each_site(h, site_cut_connections);
        on_each_site(h, site_close);
        close(listener);
        free(h);
        return NULL;
    }
    h->admission = admission_open(
        listener, &(admission_plan){plan->connections, plan->tls, hand_over, site_evict, h});
    return h;
}

static void look_again(uv_timer_t *timer) {
    timer_once(timer, look_again, LOOK_EVERY);
}

void httpd_stop_accepting(httpd *h) {
    if (h->looking) return;
    look_again(h->looking = loop_new_timer(h));
    on_each_site(h, site_drain);
    admission_stop(h->admission);
}

bool httpd_is_drained(httpd *h) {
    return admission_is_empty(h->admission) || holds_for_each_site(h, site_is_drained);
}

static bool is_idle(void *context) {
    return holds_for_each_site(context, site_is_idle);
}

static bool is_empty(void *context) {
    return admission_is_empty(((httpd *)context)->admission) && is_idle(context);
}

void httpd_close(httpd *h) {
    if (!h) return;
    httpd_stop_accepting(h);
    on_each_site(h, site_abort);
    loop_run_until(is_idle, h, LAST_WORDS);
    on_each_site(h, site_cut_connections);
    loop_run_until(is_empty, h, FOREVER);
    on_each_site(h, site_close);
    admission_close(h->admission);
    loop_free_handle(h->looking);
    free(h);
}
