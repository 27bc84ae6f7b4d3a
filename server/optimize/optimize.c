#include "server/optimize/optimize.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "server/event/interrupt.h"
#include "server/optimize/likeness.h"
#include "server/optimize/model_copy.h"
#include "server/optimize/pass.h"
#include "server/optimize/replay.h"
#include "server/optimize/report.h"
#include "server/optimize/speed.h"
#include "server/optimize/trial_model.h"

/* One in three is held back. */
enum { FEWEST_SAMPLES = 4, MOST_SAMPLES = 384, ROUGH_BELOW = 20 };
#define WITHIN_NOISE 1.05

/* Of the steps that are left, each time that the held-back samples fall short. */
static const double retreats[] = {0.125, 0.25, 0.5};

typedef struct optimizer {
    const optimize_order *order;
    const options *options;
    model *original, *result;
    search search;
    sample_range held_back;
    char *folder; /* where the result is put together */
    model_copy copy;
    optimize_report report;
} optimizer;

PRINTF_LIKE(2) static void add_note(optimizer *o, const char *format, ...) {
    char sentence[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(sentence, sizeof sentence, format, arguments);
    va_end(arguments);
    pairs_suggest(&o->report.notes, sentence, "");
}

/* Sets the original's answer to each held-back sample against its answer to one so many later. */
static agreement compare_originals(const optimizer *o, size_t later) {
    const sample_range held = o->held_back;
    comparison *all = xcalloc(held.count, sizeof *all);
    for (size_t i = 0; i < held.count; i++)
        all[i] = measure_compare(o->search.measure, &held.items[i]->answer,
                                 &held.items[(i + later) % held.count]->answer);
    agreement found = measure_sum_up(o->search.measure, all, held.count);
    free(all);
    return found;
}

static bool choose_measure(optimizer *o, error *err) {
    const sample_set *set = o->order->samples;
    const number_list *given = &o->options->optimize.floor;
    search *s = &o->search;
    s->measure =
        measure_for(answer_form_of(&o->original->info, set->list.kind), &set->items[0]->answer);
    s->floor = given->count > 0 ? given->values[0] : s->measure->floor;
    if (s->floor > s->measure->best)
        return error_set(err, ERR_INVALID, "--floor is %g, but %s is at most %g, and usually %g",
                         s->floor, s->measure->name, s->measure->best, s->measure->floor);

    return compare_originals(o, 0).samples > 0 ||
           error_set(err, ERR_INVALID,
                     "the model finds nothing in the %zu samples that are held back, so %s cannot "
                     "be measured; name samples like those that it will be sent",
                     o->held_back.count, s->measure->name);
}

static bool take_samples(optimizer *o, error *err) {
    sample_set *set = o->order->samples;
    if (!samples_feed(set, MOST_SAMPLES, "Running the original", err)) return false;
    if (set->count < FEWEST_SAMPLES)
        return error_set(err, ERR_INVALID,
                         "--samples must give at least %d different samples, and gives %zu; some "
                         "are held back to judge by, and 100 or more give a firm figure",
                         FEWEST_SAMPLES, set->count);
    size_t held = (set->count + 2) / 3;
    o->held_back = (sample_range){set->items, held};
    o->search.samples = (sample_range){set->items + held, set->count - held};
    return choose_measure(o, err);
}

/* The figure is of the folder that will be written, loaded as a server would load it. */
static bool judge_result(optimizer *o, error *err) {
    const search *s = &o->search;
    registry *reg = s->set->core->registry;
    trial_model_unload(o->result);
    o->result = NULL;
    o->report.looks++;
    path_remove_tree(o->copy.graph);
    if (!rewriter_write(s->rewriter, s->methods, o->copy.graph, err)) return false;
    if (!(o->result = trial_model_load_folder(reg, o->original->info.name, o->folder, err)))
        return err->kind != ERR_CANCELLED && error_within(err, "the result does not load");
    return likeness_check(&o->original->info, &o->result->info, err) &&
           replay_judge(s->set, o->held_back, o->result, s->measure, &o->report.agreement, err);
}

static bool reaches_floor(const optimizer *o) {
    return o->report.agreement.mean >= o->search.floor;
}

static bool find_result(optimizer *o, error *err) {
    bool ok =
        (o->folder = trial_model_make_folder(o->order->samples->core->registry, "result", err)) &&
        model_copy_make(o->original, o->folder, &o->copy, err) && search_run(&o->search, err) &&
        judge_result(o, err);
    for (size_t i = 0;
         ok && i < COUNT_OF(retreats) && !reaches_floor(o) && search_can_retreat(&o->search); i++)
        ok = search_retreat(&o->search, retreats[i], err) && judge_result(o, err);
    return ok;
}

/* A task reads only some of the outputs, but `infer` serves them all. */
static void note_unread_outputs(optimizer *o) {
    const job *j = &o->order->samples->items[0]->job;
    const spec_list *outputs = &j->model->signature.outputs;
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < outputs->count; i++) {
        bool is_read = false;
        for (size_t n = 0; n < j->output_count; n++)
            is_read |= j->wanted[n] == i;
        if (!is_read && count++ == 0) first = outputs->items[i].name;
    }
    if (count == 1)
        add_note(o, "The task does not read the output '%.100s', so it was not compared.", first);
    if (count > 1)
        add_note(o,
                 "The task does not read %zu outputs, such as '%.100s', so they were not compared.",
                 count, first);
}

/* A detector's scores are a speck beside its coordinates, for one. */
static void note_better_samples(optimizer *o) {
    const model_info *m = &o->original->info;
    sample_kind given = o->order->samples->list.kind;
    sample_kind better = m->text.takes_text ? SAMPLES_TEXTS : SAMPLES_PHOTOS;
    if (given == SAMPLES_REQUESTS && answer_form_of(m, given) != answer_form_of(m, better))
        add_note(o,
                 "Requests are judged as tensors, whose largest values can hide a change in what "
                 "the task answers; give %s to judge by that.",
                 sample_kind_names[better]);
}

/* Such as photos of one class, or a price that varies little around a large mean. */
static void note_sameness(optimizer *o) {
    double by_chance = compare_originals(o, 1).mean;
    if (by_chance >= MAX(o->search.floor, o->search.measure->floor))
        add_note(o,
                 "The agreement proves little, since even the original's answers to different "
                 "samples agree at %.6g.",
                 by_chance);
}

static void add_notes(optimizer *o) {
    const sample_set *set = o->order->samples;
    const char *lines = rewriter_notes(o->search.rewriter);
    const struct batching *before = &o->original->deployment.batching,
                          *after = &o->result->deployment.batching;
    if (set->list.kind == SAMPLES_MADE_UP)
        add_note(o, "It was judged on made-up inputs, and real ones may fare otherwise; name some "
                    "with --samples.");
    else if (o->report.agreement.samples < ROUGH_BELOW)
        add_note(o, "The agreement is rough, since it rests on only %zu sample%s.",
                 o->report.agreement.samples, plural(o->report.agreement.samples));
    note_sameness(o);
    note_better_samples(o);
    note_unread_outputs(o);
    if (set->limited)
        add_note(o, "Of %zu samples, %zu were tried: %s.", set->list.count,
                 set->count + set->repeats + set->bad.count, set->limited);
    if (o->report.looks > 1)
        add_note(o,
                 "The held-back samples turned down %zu earlier result%s, so they have steered the "
                 "search, and the agreement may be a little lower on others.",
                 o->report.looks - 1, plural(o->report.looks - 1));
    if (o->search.skips_blocks)
        add_note(o, "Block weights are no faster than floats here, so none were used.");
    if (o->original->info.pads_text && !o->result->info.pads_text)
        add_note(o, "Padding tips its rounding here, so only texts of one length share a run.");
    if (before->on != after->on)
        add_note(o, "Batching was %s for the original here, and %s for the result: %s.",
                 before->on ? "on" : "off", after->on ? "on" : "off", after->reason);
    for (bytes line; take_word(&lines, "\n", &line);)
        add_note(o, "%.*s", (int)line.size, line.data);
}

static bool complete_report(optimizer *o, error *err) {
    optimize_report *r = &o->report;
    r->precision = o->options->optimize.precision;
    r->device = deployment_device(&o->result->deployment)->name;
    r->search = &o->search;
    r->held_back = o->held_back.count;
    r->sizes[0] = o->original->info.size;
    r->sizes[1] = o->result->info.size;
    r->left_out = &o->copy.left_out;
    add_notes(o);
    return speed_measure(o->order->samples, (model *[]){o->original, o->result}, 2, r->times, err);
}

static bool check_result(const optimizer *o, error *err) {
    const optimize_report *r = &o->report;
    double needed = o->options->optimize.min_speedup.values[0];
    bool lacks_gpu = o->order->precision == PRECISION_FP16 &&
                     device_is_cpu(deployment_device(&o->result->deployment));
    if (!reaches_floor(o))
        return error_set(err, ERR_UNSUPPORTED,
                         "the agreement is %.6g, and does not reach the floor of %g; --floor "
                         "changes that",
                         r->agreement.mean, o->search.floor);
    if (report_speedup(r) >= needed) return true;
    return error_set(err, ERR_UNSUPPORTED,
                     "the result is %s: %.2fx on %s, where --min-speedup is %g%s",
                     report_speedup(r) > WITHIN_NOISE ? "not fast enough" : "no faster",
                     report_speedup(r), r->device, needed,
                     lacks_gpu ? "; fp16 is for GPUs, so run this where there is one, or pass "
                                 "--min-speedup 0 to write it for one"
                     : o->search.taken > 0 ? "; a lower --floor would leave fewer layers in float"
                                           : "");
}

static bool write_result(const optimizer *o, error *err) {
    buffer json = {0};
    buffer_putc(&json, '{');
    report_put_json(&json, &o->report);
    buffer_puts(&json, "}\n");
    char *path = path_join(o->folder, REPORT_FILE);
    bool ok = file_replace(path, buffer_view(&json), err);
    free(path);
    buffer_free(&json);
    wait_unless_stopped(0, &(error){0});
    return ok && pass_check_signals(err) && destination_fill(o->order->destination, o->folder, err);
}

bool optimize_run(const optimize_order *order, buffer *out, error *err) {
    model *m = order->samples->model;
    optimizer o = {order, m->info.options, m, .search.set = order->samples};
    o.search.is_for_this_machine = o.options->optimize.min_speedup.values[0] > 0;
    bool ok = (o.search.rewriter = rewriter_open(m->info.file, order->precision, err)) &&
              take_samples(&o, err) && find_result(&o, err) && complete_report(&o, err);
    if (ok) (o.options->json ? report_put_json : report_put_text)(out, &o.report);
    ok = ok && check_result(&o, err) && write_result(&o, err);

    trial_model_unload(o.result);
    pairs_free(&o.report.notes);
    model_copy_free(&o.copy);
    search_free(&o.search);
    rewriter_close(o.search.rewriter);
    free(o.folder);
    return ok;
}
