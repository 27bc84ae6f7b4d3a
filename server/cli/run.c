/* `inferd run`, and `inferd cutout`, which is that for one task, with names of its own. */
#include <stdlib.h>

#include "server/cli/commands.h"
#include "server/cli/file_model.h"
#include "server/cli/naming.h"
#include "server/cli/photo_flags.h"
#include "server/cli/run_text.h"
#include "server/event/signals.h"

typedef struct file_command {
    const options *options;
    const char *const *inputs;
    size_t input_count;
    const char *mark; /* what a result's name gains */
    const char *done; /* for the summary */

    pair_list flags;
    worklist work;
    json_lines lines;
    file_batch batch;
} file_command;

static bool list_work(file_command *c, error *err) {
    const options *o = c->options;
    const photo_order *order = &c->batch.order;
    char suffix[48];
    snprintf(suffix, sizeof suffix, "_%s%s.%s", c->mark, order->options.crop ? "_cropped" : "",
             naming_extension_of(order->options.format));
    bool is_json = photo_result_is_json(order->what, &order->options);
    c->batch.list = &c->work;
    c->batch.lines = is_json ? &c->lines : NULL;
    worklist_order wanted = {.task = order->what,
                             .inputs = c->inputs,
                             .input_count = c->input_count,
                             .output = is_json ? NULL : o->files.output,
                             .suffix = is_json ? NULL : suffix,
                             .overwrite = o->files.overwrite};
    return worklist_make(&wanted, &c->work, err);
}

static bool do_work(file_command *c, error *err) {
    file_batch *batch = &c->batch;
    if (c->work.count == 0) return error_set(err, ERR_INVALID, "found no photos there");
    if (batch->lines && !json_lines_open(batch->lines, c->options->files.output, err)) return false;
    bool ok = file_batch_refuse_all(batch) || file_model_run(c->options, &c->flags, batch, err);
    return (!batch->lines || json_lines_close(batch->lines, err)) && ok;
}

static void summarise(const file_command *c) {
    const file_batch *b = &c->batch;
    const char *end = signals_want_stop() ? "; interrupted, so run it again for the rest" : "";
    if (b->lines && c->work.count > 1)
        fprintf(stderr, "%zu done, %zu failed%s\n", b->made, b->failed, end);
    else if (c->work.count > 1 || b->skipped > 0)
        fprintf(stderr, "%zu %s, %zu skipped as finished, %zu failed%s\n", b->made, c->done,
                b->skipped, b->failed, end);
    else if (!b->lines && b->made == 1 && !is_standard_stream(c->work.items->output))
        fprintf(stderr, "Wrote %s\n", c->work.items->output);
}

static int run_command(file_command *c) {
    photo_order *order = &c->batch.order;
    error err;
    int status = EXIT_USAGE;
    bool ok = photo_flags_read(c->options, order->what, &c->flags, &order->options, &err) &&
              list_work(c, &err);
    if (ok) {
        ok = do_work(c, &err);
        bool is_whole = c->batch.made + c->batch.skipped == c->work.count;
        status = ok && is_whole ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (ok)
        summarise(c);
    else
        log_error("%s", err.text);
    worklist_free(&c->work);
    pairs_free(&c->flags);
    return status;
}

int command_cutout(const options *o) {
    return run_command(
        &(file_command){.options = o,
                        .inputs = o->paths,
                        .input_count = o->path_count,
                        .mark = "nbg",
                        .done = "cut out",
                        .batch = {.order.what = TASK_CUTOUT, .label = "Cutting out"}});
}

const char *command_task_names(void) {
    static char names[(TASK_COUNT + 1) * 16];
    char *end = names;
    for (image_task task = TASK_CUTOUT; task < TASK_COUNT; task++)
        end = stpcpy(stpcpy(end, end > names ? " " : ""), image_task_names[task]);
    stpcpy(stpcpy(end, " "), text_task_names[TEXT_ENTITIES]);
    return names;
}

static bool find_task(const char *name, image_task *out, error *err) {
    for (*out = TASK_CUTOUT; *out < TASK_COUNT; ++*out)
        if (strcmp(name, image_task_names[*out]) == 0) return true;
    return error_set(err, ERR_INVALID, "unknown task '%.100s'; it must be one of: %s", name,
                     command_task_names());
}

static bool check_arguments(const options *o, image_task task, error *err) {
    if (o->path_count < 2) return error_set(err, ERR_INVALID, "name an INPUT after the task");
    return o->files.model || file_model_default(task) ||
           error_set(err, ERR_INVALID, "name a model with --model");
}

int command_run(const options *o) {
    text_task for_text = run_text_task(o->paths[0]);
    image_task task = TASK_EMBED;
    error err;
    if ((for_text != TEXT_ENTITIES && !find_task(o->paths[0], &task, &err)) ||
        !check_arguments(o, task, &err)) {
        log_error("%s", err.text);
        return EXIT_USAGE;
    }
    int status = for_text == TEXT_AUTO ? RUN_IS_FOR_PHOTOS : run_text(o, for_text);
    if (status != RUN_IS_FOR_PHOTOS) return status;

    const char *name = image_task_names[task];
    return run_command(&(file_command){.options = o,
                                       .inputs = o->paths + 1,
                                       .input_count = o->path_count - 1,
                                       .mark = name,
                                       .done = "done",
                                       .batch = {.order.what = task, .label = name}});
}
