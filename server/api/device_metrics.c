#include "server/api/device_metrics.h"

typedef void sample_writer(exposition *e, const device *d);

/* The CPU shows once something has needed it. */
static void expose_each(exposition *e, const device_set *s, sample_writer *write) {
    for (size_t i = 0; i < s->count; i++) {
        const device *d = s->all[i];
        if (!d->shared && d->failure.kind == ERR_NONE) continue;
        expose_label(e, "device", d->name);
        write(e, d);
    }
}

static void write_info(exposition *e, const device *d) {
    expose_label(e, "description", d->hardware.description);
    expose_label(e, "uuid", d->hardware.uuid);
    expose_count(e, 1);
}

static void write_up(exposition *e, const device *d) {
    expose_count(e, d->shared && runner_is_sound(d->shared));
}

static void write_runs(exposition *e, const device *d) {
    expose_count(e, d->runs);
}

static void write_restarts(exposition *e, const device *d) {
    static const char *const causes[DEATH_CAUSE_COUNT] = {[DEATH_CRASH] = "crash",
                                                          [DEATH_HANG] = "hang",
                                                          [DEATH_KILLED] = "killed",
                                                          [DEATH_FAULT] = "fault"};
    for (size_t cause = 0; cause < DEATH_CAUSE_COUNT; cause++) {
        if (cause > 0) expose_label(e, "device", d->name);
        expose_label(e, "cause", causes[cause]);
        expose_count(e, d->family.restarts[cause]);
    }
}

static void expose_gauges(exposition *e, const device_set *s) {
    static const struct {
        const char *name, *help;
        double unit;
    } gauges[GAUGE_COUNT] = {
        [GAUGE_BUSY_PERCENT] = {"inferd_gpu_utilization_ratio",
                                "Share of the time in which a kernel ran.", 100},
        [GAUGE_USED_BYTES] = {"inferd_gpu_memory_used_bytes", "By all processes.", 1},
        [GAUGE_TOTAL_BYTES] = {"inferd_gpu_memory_total_bytes", "Installed.", 1},
        [GAUGE_MILLIWATTS] = {"inferd_gpu_power_watts", "Drawn by the board.", 1000},
    };
    for (size_t n = 0; s->chosen == PROVIDER_CUDA && n < GAUGE_COUNT; n++) {
        expose_family(e, gauges[n].name, "gauge", gauges[n].help);
        for (size_t i = 0; i < s->count; i++) {
            const device *d = s->all[i];
            if (d->family.gauges[n] == GAUGE_UNKNOWN) continue;
            expose_label(e, "device", d->name);
            expose_number(e, (double)d->family.gauges[n] / gauges[n].unit);
        }
    }
}

void expose_devices(exposition *e, const device_set *s) {
    expose_family(e, "inferd_device_info", "gauge", "Always 1.");
    expose_each(e, s, write_info);
    expose_family(e, "inferd_device_up", "gauge", "1 if the device can serve, else 0.");
    expose_each(e, s, write_up);
    expose_family(e, "inferd_device_runs_total", "counter",
                  "Runs that were started on the device.");
    expose_each(e, s, write_runs);
    expose_family(e, "inferd_runner_restarts_total", "counter", "Runners that had to be replaced.");
    expose_each(e, s, write_restarts);
    expose_gauges(e, s);
}
