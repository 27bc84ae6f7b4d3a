#include "server/scheduler/replicas.h"

#include <stdlib.h>

#include "server/scheduler/tuning.h"

/* Each is another copy of the weights. */
enum { MOST_SPARES = 3 };

static replica *create(deployment *d, site *where) {
    replica *r = xmalloc(sizeof *r);
    *r = (replica){.deployment = d, .site = where};
    instance_init(&r->instance, d->scheduler->replica_events, d->model->name, d->model->file,
                  &d->model->settings.provider_options, &where->tuning.ceiling);
    list_init(&r->jobs);
    list_init(&r->running);
    list_append(&d->replicas, &r->link);
    return r;
}

static void attach(replica *r) {
    site *where = r->site;
    runner_attach(where->apart ? where->apart : device_runner(where->device), &r->instance);
}

static bool has_the_cores_to_itself(const deployment *d, const site *where) {
    return d->scheduler->serves_one_model && d->model->settings.versions.latest == 1 &&
           device_is_cpu(where->device) && where->instances == 1;
}

void replicas_place(deployment *d, device *on) {
    if (!d->sites)
        d->sites = xcalloc(d->site_count = d->scheduler->devices->count, sizeof *d->sites);
    site *where = &d->sites[on->index];
    size_t count = d->model->settings.instances ? d->model->settings.instances : on->hardware.lanes;
    *where = (site){.device = on, .apart = where->apart, .instances = count};
    tuning_init(d, where);
    if (!device_is_cpu(on)) on->slots = MAX(on->slots, count);
    /* A load can fail at once, and take the model with it. */
    for (size_t i = 0; i < count && d->state != MODEL_FAILED; i++) {
        replica *r = create(d, where);
        r->instance.own_pool = has_the_cores_to_itself(d, where);
        attach(r);
    }
}

void replicas_add_spare(deployment *d) {
    size_t spares = 0;
    LIST_EACH (&d->replicas, replica, link, r)
        spares += r->spare && !r->instance.single_threaded;
    if (spares >= MOST_SPARES || d->spare_failed) return;

    log_write(LOG_WARNING, d->model->name,
              "gets a spare instance, because its runs are taking too long");
    replica *spare = create(d, LIST_FIRST(&d->replicas, replica, link)->site);
    spare->spare = true;
    attach(spare);
}

void replicas_add_per_core(deployment *d, size_t count) {
    log_write(LOG_DEBUG, d->model->name, "gets %zu single-threaded instances for its backlog",
              count);
    while (count-- > 0) {
        replica *member = create(d, LIST_FIRST(&d->replicas, replica, link)->site);
        member->spare = member->instance.single_threaded = true;
        attach(member);
    }
}

void replicas_move_apart(deployment *d, site *where) {
    if (where->apart || where->device->hardware.exclusive || d->scheduler->stopping) return;
    log_write(LOG_WARNING, d->model->name, "now has a runner of its own on %s",
              where->device->name);
    where->apart = runner_create(&where->device->family);
    LIST_EACH (&d->replicas, replica, link, r) {
        if (r->site != where) continue;
        runner_detach(&r->instance);
        attach(r);
    }
}

static void retire(replica *r) {
    r->retired = true;
    list_remove(&r->link);
    list_append(&r->deployment->retired, &r->link);
    if (r->instance.state != INSTANCE_RUNNING) runner_detach(&r->instance);
}

void replicas_retire_all(deployment *d) {
    for (replica *r; (r = LIST_FIRST(&d->replicas, replica, link));) {
        r->site->instances = 0;
        retire(r);
    }
}

void replicas_give_up_spare(replica *r) {
    r->deployment->spare_failed = true;
    retire(r);
}

bool replicas_overrun(const deployment *d) {
    LIST_EACH (&d->replicas, replica, link, r)
        if (r->overrunning) return true;
    return false;
}

static void retire_spares(deployment *d) {
    if (replicas_overrun(d)) return;
    d->spare_failed = false;
    LIST_EACH (&d->replicas, replica, link, r)
        if (r->spare && !(r->instance.single_threaded && d->per_core.active)) retire(r);
}

static void stop_apart(site *where) {
    runner *apart = where->apart;
    where->apart = NULL;
    runner_stop(apart);
}

void replicas_clean_up(deployment *d) {
    retire_spares(d);
    bool any_running = false;
    LIST_EACH (&d->retired, replica, link, r) {
        any_running |= r->job_count > 0;
        if (r->job_count > 0) continue;
        runner_detach(&r->instance);
        list_remove(&r->link);
        free(r);
    }
    for (size_t i = 0; !any_running && i < d->site_count; i++)
        if (d->sites[i].instances == 0) stop_apart(&d->sites[i]);
}

void replicas_stop_runners(deployment *d) {
    for (size_t i = 0; i < d->site_count; i++)
        stop_apart(&d->sites[i]);
}

void replicas_free(deployment *d) {
    list_splice(&d->retired, &d->replicas);
    LIST_EACH (&d->retired, replica, link, r)
        free(r);
    free(d->sites);
}
