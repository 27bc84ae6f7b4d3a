#include "server/optimize/search.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "server/optimize/pass.h"
#include "server/optimize/replay.h"
#include "server/optimize/speed.h"
#include "server/optimize/trial_model.h"

/* For telling which layers hurt. */
enum { MOST_RANKING_TRIALS = 20, RANKING_SAMPLES = 12 };
#define LONGEST_RANKING (120 * SECOND)
/* The search aims this far above the floor, so that other samples reach it too: so many standard
 * errors, but no more than a share of the way to a perfect score. */
#define MARGIN 1.5
#define LARGEST_MARGIN 0.25
/* Of a layer's noise, by any step, whatever the estimates say. */
#define LEAST_MENDED 0.1

typedef struct search_step {
    size_t layer, method; /* the second is a place among the layer's own */
    double worth;
} search_step;

typedef struct suspect {
    size_t layer;
    double noise; /* as the rewriter estimates it */
} suspect;

/* Suspects that lie side by side, and the loss when only they are lowered. */
typedef struct group {
    size_t first, count;
    double harm;
} group;

/* With no methods, it is the probe. */
static model *load_copy(const search *s, const layer_method *methods, error *err) {
    const model_info *original = &s->set->model->info;
    registry *reg = s->set->core->registry;
    char *folder = trial_model_make_folder(reg, "trial", err);
    char *file = folder ? path_join(folder, "model.onnx") : NULL;
    model *m = NULL;
    if (file && (methods ? rewriter_write(s->rewriter, methods, file, err)
                         : rewriter_write_probe(s->rewriter, file, err))) {
        m = trial_model_load_graph(reg, original->name, file, &original->settings, err);
        if (!m && err->kind != ERR_CANCELLED) error_prepend(err, "a rewritten copy does not load");
    }
    free(file);
    free(folder);
    return m;
}

typedef struct calibration {
    pass pass;
    const search *search;
} calibration;

static const search *search_of(const request *r) {
    return CONTAINER_OF(pass_of(r), calibration, pass)->search;
}

static bool observe(request *r, error *err) {
    const search *s = search_of(r);
    const tensor *t = r->job->outputs;
    return rewriter_observe(s->rewriter, t->data, t->size / sizeof(float), err) ||
           error_within(err, "the sample %s", s->samples.items[pass_index(r)]->name);
}

static void after_probing(request *r) {
    request_do(r, 0, observe, pass_succeed);
}

static void probe(request *r) {
    job_want_output(r->job, 0);
    pass_run_like(r, &search_of(r)->samples.items[pass_index(r)]->job, after_probing);
}

static bool calibrate(const search *s, error *err) {
    model *m = load_copy(s, NULL, err);
    calibration c = {{s->set->core, m, s->samples.count, .label = "Calibrating", .start = probe},
                     s};
    bool ok = m && pass_run(&c.pass, err);
    trial_model_unload(m);
    return ok;
}

static bool try_methods(search *s, const layer_method *methods, size_t most_samples, agreement *out,
                        error *err) {
    sample_range which = {s->samples.items, MIN(s->samples.count, most_samples)};
    model *m = load_copy(s, methods, err);
    bool ok = m && replay_judge(s->set, which, m, s->measure, out, err);
    trial_model_unload(m);
    s->trials++;
    return ok;
}

static double noise_of(const search *s, size_t layer, size_t method) {
    layer_method how = s->layers[layer].methods[method];
    return how == METHOD_FLOAT ? 0 : fmax(fmin(rewriter_noise(s->rewriter, layer, how), 1), 1e-12);
}

static int noisiest_first(const void *a, const void *b) {
    const suspect *x = a, *y = b;
    if (x->noise != y->noise) return x->noise > y->noise ? -1 : 1;
    return x->layer < y->layer ? -1 : 1;
}

static double noise_in(const suspect *all, group g) {
    double noise = 0;
    for (size_t i = g.first; i < g.first + g.count; i++)
        noise += all[i].noise;
    return noise;
}

static bool measure_harm(search *s, const suspect *all, group *g, error *err) {
    layer_method *methods = xcalloc(s->layer_count, sizeof *methods);
    for (size_t i = 0; i < s->layer_count; i++)
        methods[all[i].layer] = i >= g->first && i < g->first + g->count
                                    ? s->layers[all[i].layer].methods[0]
                                    : METHOD_FLOAT;
    agreement found = {0};
    bool ok = try_methods(s, methods, RANKING_SAMPLES, &found, err);
    g->harm = found.loss;
    free(methods);
    return ok;
}

/* Halves it by its noise, so that a likely culprit is soon alone. Small errors add up, so what the
 * first half does not explain is the second's; but little can be told from a small remainder. */
static bool split(search *s, const suspect *all, group *g, group *second, error *err) {
    group whole = *g;
    g->count = 1;
    while (g->count < whole.count / 2 && noise_in(all, *g) < noise_in(all, whole) / 2)
        g->count++;
    if (!measure_harm(s, all, g, err)) return false;
    *second = (group){g->first + g->count, whole.count - g->count, whole.harm - g->harm};
    return second->harm > g->harm || measure_harm(s, all, second, err);
}

/* NULL if each is one layer. */
static group *worst_to_split(group *groups, size_t count) {
    group *worst = NULL;
    for (group *g = groups; g < groups + count; g++)
        if (g->count > 1 && (!worst || g->harm > worst->harm)) worst = g;
    return worst;
}

/* A layer's own noise does not say how much of it reaches the answer. A trial for each would take
 * too long, so they are tried in groups, and the group that does most harm is split. */
static bool find_harm(search *s, const suspect *all, double *harm, error *err) {
    group groups[MOST_RANKING_TRIALS + 1] = {{0, s->layer_count, 0}};
    size_t count = 1, before = s->trials;
    uint64_t began_at = clock_now();
    progress *shown = progress_start("Finding the layers that hurt", PROGRESS_ITEMS, 0, 0);
    bool ok = measure_harm(s, all, groups, err);
    for (group *g; ok && s->trials - before < MOST_RANKING_TRIALS &&
                   clock_now() - began_at < LONGEST_RANKING &&
                   (g = worst_to_split(groups, count));) {
        progress_update(shown, s->trials - before);
        ok = split(s, all, g, &groups[count++], err);
    }
    progress_update(shown, s->trials - before);
    progress_end(shown);
    for (const group *g = groups; g < groups + count; g++)
        for (size_t i = g->first; i < g->first + g->count; i++)
            harm[all[i].layer] = fmax(g->harm, 1e-15) * all[i].noise / noise_in(all, *g);
    return ok;
}

/* Without VNNI they are often slower than floats, which are also more exact. */
static bool time_blocks(search *s, error *err) {
    layer_method *methods = xcalloc(s->layer_count, sizeof *methods);
    bool has_any = false;
    for (size_t i = 0; i < s->layer_count; i++) {
        methods[i] = s->layers[i].methods[1] == METHOD_BLOCKS ? METHOD_BLOCKS : METHOD_FLOAT;
        has_any |= methods[i] == METHOD_BLOCKS;
    }
    model *pair[] = {s->set->model, has_any ? load_copy(s, methods, err) : NULL};
    uint64_t times[2] = {1, 0};
    bool ok = !has_any || (pair[1] && speed_measure(s->set, pair, 2, times, err));
    s->skips_blocks = times[1] >= times[0];
    trial_model_unload(pair[1]);
    free(methods);
    return ok;
}

/* Roughly, in time. */
static double cost_of_step(layer_method from, layer_method to) {
    return from == METHOD_PER_ROW ? 0.25 : to == METHOD_BLOCKS ? 1 : 2;
}

static int worthiest_first(const void *a, const void *b) {
    const search_step *x = a, *y = b;
    if (x->worth != y->worth) return x->worth > y->worth ? -1 : 1;
    if (x->layer != y->layer) return x->layer < y->layer ? -1 : 1;
    return x->method < y->method ? -1 : 1;
}

static void order_steps(search *s, const double *harm) {
    search_step *step = s->steps = xcalloc(s->step_count, sizeof *step);
    for (size_t i = 0; i < s->layer_count; i++) {
        const layer_method *methods = s->layers[i].methods;
        double most = INFINITY; /* a layer's own steps keep their order */
        for (size_t from = 0, to = 1; to < s->layers[i].method_count; to++) {
            if (methods[to] == METHOD_BLOCKS && s->skips_blocks) continue;
            double mended = (noise_of(s, i, from) - noise_of(s, i, to)) / noise_of(s, i, 0);
            double cost = cost_of_step(methods[from], methods[to]);
            most = fmin(most, harm[i] * fmax(mended, LEAST_MENDED) / cost);
            *step++ = (search_step){i, from = to, most};
        }
    }
    s->step_count = (size_t)(step - s->steps);
    qsort(s->steps, s->step_count, sizeof *step, worthiest_first);
}

static bool rank(search *s, error *err) {
    if (s->steps) return true;
    suspect *all = xcalloc(s->layer_count, sizeof *all);
    double *harm = xcalloc(s->layer_count, sizeof *harm);
    for (size_t i = 0; i < s->layer_count; i++)
        all[i] = (suspect){i, fmax(noise_of(s, i, 0), 1e-12)};
    qsort(all, s->layer_count, sizeof *all, noisiest_first);
    bool ok = find_harm(s, all, harm, err) && (!s->is_for_this_machine || time_blocks(s, err));
    if (ok) order_steps(s, harm);
    free(harm);
    free(all);
    return ok;
}

static void take_steps(search *s, size_t count) {
    s->taken = count;
    for (size_t i = 0; i < s->layer_count; i++)
        s->methods[i] = s->layers[i].methods[0];
    for (size_t i = 0; i < count; i++)
        s->methods[s->steps[i].layer] = s->layers[s->steps[i].layer].methods[s->steps[i].method];
}

static bool try_steps(search *s, size_t count, bool *suffices, error *err) {
    agreement found;
    take_steps(s, count);
    if (!try_methods(s, s->methods, SIZE_MAX, &found, err)) return false;
    double margin =
        fmin(MARGIN * found.standard_error, LARGEST_MARGIN * (s->measure->best - s->floor));
    /* Samples with nothing to compare cannot steer. The caller finds the same of its own. */
    *suffices = found.samples == 0 || found.mean >= s->floor + margin;
    return true;
}

static bool bisect(search *s, error *err) {
    size_t too_few = 0, enough = s->step_count - 1, before = s->trials;
    progress *shown = progress_start("Choosing among them", PROGRESS_ITEMS, 0, 0);
    bool ok = true, suffices = false;
    while (ok && enough - too_few > 1) {
        size_t middle = (too_few + enough) / 2;
        ok = try_steps(s, middle, &suffices, err);
        *(suffices ? &enough : &too_few) = middle;
        progress_update(shown, s->trials - before);
    }
    progress_end(shown);
    take_steps(s, enough);
    return ok;
}

bool search_run(search *s, error *err) {
    s->layers = rewriter_layers(s->rewriter, &s->layer_count);
    s->methods = xcalloc(s->layer_count, sizeof *s->methods);
    for (size_t i = 0; i < s->layer_count; i++)
        s->step_count += s->layers[i].method_count - 1;
    bool suffices;
    return calibrate(s, err) && try_steps(s, 0, &suffices, err) &&
           (suffices || !search_can_retreat(s) || (rank(s, err) && bisect(s, err)));
}

/* The last step would leave the original. */
bool search_can_retreat(const search *s) {
    return s->taken + 1 < s->step_count;
}

bool search_retreat(search *s, double fraction, error *err) {
    if (!rank(s, err)) return false;
    take_steps(s, s->taken + (size_t)ceil(fraction * (double)(s->step_count - 1 - s->taken)));
    return true;
}

void search_free(search *s) {
    free(s->methods);
    free(s->steps);
}
