#include "server/scheduler/replica.h"

#include <stdlib.h>

#include "server/models/registry.h"
#include "server/scheduler/per_core_instances.h"
#include "server/scheduler/tuning.h"

/* Each is another copy of the weights. */
enum { MOST_SPARES = 3 };

static replica *create(model *m, site *where) {
    replica *r = xmalloc(sizeof *r);
    *r = (replica){.model = m, .site = where};
    instance_init(&r->instance, &model_events, m->name, m->snapshot ? m->snapshot : m->source.file,
                  &m->settings.provider_options, &where->tuning.ceiling);
    list_init(&r->jobs);
    list_init(&r->running);
    list_append(&m->replicas, &r->link);
    return r;
}

static void attach(replica *r) {
    site *where = r->site;
    runner_attach(where->apart ? where->apart : device_runner(where->device), &r->instance);
}

static bool has_the_cores_to_itself(const model *m, const site *where) {
    return m->registry->purpose == REGISTRY_SERVES && m->registry->set_count == 1 &&
           m->settings.versions.latest == 1 && device_is_cpu(where->device) &&
           where->instances == 1;
}

void replicas_place(model *m, device *d) {
    site *where = &m->sites[d->index];
    size_t count = m->settings.instances ? m->settings.instances : d->hardware.lanes;
    *where = (site){.device = d, .apart = where->apart, .instances = count};
    tuning_init(m, where);
    if (!device_is_cpu(d)) d->slots = MAX(d->slots, count);
    /* A load can fail at once, and take the model with it. */
    for (size_t i = 0; i < count && m->state != MODEL_FAILED; i++) {
        replica *r = create(m, where);
        r->instance.own_pool = has_the_cores_to_itself(m, where);
        attach(r);
    }
}

void replicas_add_spare(model *m) {
    size_t spares = 0;
    LIST_EACH (&m->replicas, replica, link, r)
        spares += r->spare && !r->instance.single_threaded;
    if (spares >= MOST_SPARES || m->spare_failed) return;

    log_write(LOG_WARNING, m->name, "gets a spare instance, because its runs are taking too long");
    replica *spare = create(m, LIST_FIRST(&m->replicas, replica, link)->site);
    spare->spare = true;
    attach(spare);
}

void replicas_add_per_core(model *m, size_t count) {
    log_write(LOG_DEBUG, m->name, "gets %zu single-threaded instances for its backlog", count);
    while (count-- > 0) {
        replica *member = create(m, LIST_FIRST(&m->replicas, replica, link)->site);
        member->spare = member->instance.single_threaded = true;
        attach(member);
    }
}

void replicas_move_apart(model *m, site *where) {
    if (where->apart || where->device->hardware.exclusive || m->registry->stopping) return;
    log_write(LOG_WARNING, m->name, "now has a runner of its own on %s", where->device->name);
    where->apart = runner_create(&where->device->family);
    LIST_EACH (&m->replicas, replica, link, r) {
        if (r->site != where) continue;
        runner_detach(&r->instance);
        attach(r);
    }
}

void replica_retire(replica *r) {
    r->retired = true;
    list_remove(&r->link);
    list_append(&r->model->retired, &r->link);
    if (r->instance.state != INSTANCE_RUNNING) runner_detach(&r->instance);
}

void replicas_retire_all(model *m) {
    for (replica *r; (r = LIST_FIRST(&m->replicas, replica, link));) {
        r->site->instances = 0;
        replica_retire(r);
    }
}

static void retire_spares(model *m) {
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->overrunning) return;
    m->spare_failed = false;
    m->per_core.active = per_core_are_wanted(m);
    LIST_EACH (&m->replicas, replica, link, r)
        if (r->spare && !(r->instance.single_threaded && m->per_core.active)) replica_retire(r);
}

static void stop_apart(site *where) {
    runner *apart = where->apart;
    where->apart = NULL;
    runner_stop(apart);
}

void replicas_clean_up(model *m) {
    retire_spares(m);
    bool any_running = false;
    LIST_EACH (&m->retired, replica, link, r) {
        any_running |= r->job_count > 0;
        if (r->job_count > 0) continue;
        runner_detach(&r->instance);
        list_remove(&r->link);
        free(r);
    }
    for (size_t i = 0; !any_running && i < m->site_count; i++)
        if (m->sites[i].instances == 0) stop_apart(&m->sites[i]);
}

void replicas_stop_runners(model *m) {
    for (size_t i = 0; i < m->site_count; i++)
        stop_apart(&m->sites[i]);
}

void replicas_free(model *m) {
    list_splice(&m->retired, &m->replicas);
    LIST_EACH (&m->retired, replica, link, r)
        free(r);
}
