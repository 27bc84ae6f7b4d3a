/* `inferd optimize`: its arguments, and what it prints. */
#include "server/optimize/optimize.h"

#include <stdlib.h>

#include "base/json_write.h"
#include "server/cli/commands.h"
#include "server/cli/lone_model.h"
#include "server/cli/sample_files.h"
#include "server/optimize/pass.h"
#include "server/optimize/trial_model.h"

static bool read_arguments(const options *o, precision *out, error *err) {
    const char *name = o->optimize.precision;
    if (o->path_count > 1)
        return error_set(err, ERR_INVALID, "name one MODEL, and one path after --samples");
    if (!name || (strcmp(name, "int8") != 0 && strcmp(name, "fp16") != 0))
        return error_set(err, ERR_INVALID, "--precision must be int8, or fp16 for a GPU");
    *out = strcmp(name, "int8") == 0 ? PRECISION_INT8 : PRECISION_FP16;
    if (!o->files.output || !*o->files.output || strcmp(o->files.output, "-") == 0)
        return error_set(err, ERR_INVALID, "name a new folder for the result with -o");
    if (o->optimize.floor.values[0] < 0 || o->optimize.min_speedup.values[0] < 0)
        return error_set(err, ERR_INVALID, "--floor and --min-speedup cannot be negative");
    return *out == PRECISION_FP16 || o->optimize.samples ||
           error_set(err, ERR_INVALID,
                     "int8 needs --samples to calibrate on and judge by: a folder of photos, a "
                     "file of texts, or a folder of infer requests as .json files");
}

/* Samples are single runs, so they would not show an error that adds up from step to step. */
static bool check_stateless(const model_info *m, error *err) {
    return !model_keeps_sequences(m) ||
           error_set(
               err, ERR_INVALID,
               "model '%s' keeps state between the requests of a sequence, and samples cannot "
               "show how an error would add up there",
               m->name);
}

static bool run_with(const options *given, const char *path, optimize_order order, buffer *report,
                     error *err) {
    options o = *given;
    o.instances = 1; /* or a backlog would earn one of the two models more, on one thread each */
    lone_model lone;
    sample_set samples = {.core = &lone.core};
    order.samples = &samples;
    bool ok = lone_model_open(&lone, &o, path, REGISTRY_INSPECTS, err) &&
              lone_model_load(&lone, false, &samples.model, err) && pass_check_signals(err) &&
              check_stateless(&samples.model->info, err) &&
              (!o.optimize.samples ||
               sample_files_list(o.optimize.samples, &samples.model->info, &samples.list, err)) &&
              optimize_run(&order, report, err);
    samples_free(&samples);
    /* The folder is written by now, whatever becomes of a runner. */
    error ending;
    if (!lone_model_close(&lone, true, &ending)) log_warning("%s", ending.text);
    return ok;
}

static bool optimize(const options *o, precision to, buffer *report, error *err) {
    model_source source = {0};
    destination folder = {0};
    char *path = lone_model_locate(o, o->paths[0], err);
    bool ok = path && trial_model_find_source(o, path, &source, err) &&
              (!source.is_pipeline ||
               error_set(err, ERR_INVALID,
                         "%s is a pipeline, which has no graph; optimize each of its steps' models",
                         path)) &&
              destination_check(o->files.output, &source, o->optimize.samples, o->files.overwrite,
                                &folder, err) &&
              /* Only when it is named does a lone file bring the settings beside it. */
              run_with(o, source.folder ? path : source.file, (optimize_order){to, &folder, NULL},
                       report, err);
    free(folder.path);
    source_free(&source);
    free(path);
    return ok;
}

static void end_json(buffer *out, const options *o, const error *failure) {
    buffer_printf(out, "%s\"written\":%s,\"%s\":", out->size > 1 ? "," : "",
                  failure ? "false" : "true", failure ? "error" : "output");
    json_put_string(out, bytes_of(failure ? failure->text : o->files.output));
    buffer_puts(out, "}\n");
}

int command_optimize(const options *o) {
    precision to;
    error err;
    if (!read_arguments(o, &to, &err)) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }
    buffer report = {0};
    if (o->json) buffer_putc(&report, '{');
    bool ok = optimize(o, to, &report, &err);
    if (o->json)
        end_json(&report, o, ok ? NULL : &err);
    else if (ok)
        buffer_printf(&report, "Wrote %s\n", o->files.output);
    fputs(buffer_text(&report), stdout);
    fflush(stdout);
    buffer_free(&report);
    if (!ok) log_error("nothing was written: %s", err.text);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
