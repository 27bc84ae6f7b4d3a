#include "server/cli/run_text.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "server/cli/commands.h"
#include "server/cli/lone_model.h"
#include "server/cli/naming.h"
#include "server/cli/photo_flags.h"
#include "server/cli/text_batch.h"
#include "server/event/signals.h"

typedef struct text_command {
    const options *options;
    text_lines input;
    text_batch batch;
    size_t max_tokens;
    int failure; /* the exit status, should it fail */
} text_command;

text_task run_text_task(const char *name) {
    for (text_task task = TEXT_EMBED; task <= TEXT_ENTITIES; task++)
        if (strcmp(name, text_task_names[task]) == 0) return task;
    return TEXT_AUTO;
}

static bool names_only_photos(const options *o) {
    for (size_t i = 1; i < o->path_count; i++)
        if (!naming_is_photo(o->paths[i])) return false;
    return true;
}

static bool check_output(const options *o, error *err) {
    struct stat output, input;
    if (!o->files.output || stat(o->files.output, &output) != 0) return true;
    for (size_t i = 1; S_ISREG(output.st_mode) && i < o->path_count; i++)
        if (stat(o->paths[i], &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return error_set(err, ERR_INVALID, "-o would overwrite the input %s", o->paths[i]);
    return true;
}

/* The flags are those of the photo task of the same name. */
static bool read_flags(const options *o, text_batch *b, error *err) {
    pair_list given = {0};
    photo_options flags;
    image_task twin = b->order.task == TEXT_CLASSIFY ? TASK_CLASSIFY : TASK_EMBED;
    bool ok = photo_flags_read(o, twin, &given, &flags, err) && check_output(o, err);
    pairs_free(&given);
    if (!ok) return false;
    if (o->files.top) b->top = flags.top;
    if (o->files.normalize && b->order.task == TEXT_EMBED) b->order.normalize = SWITCH_ON;
    if (o->files.normalize && b->order.task == TEXT_ENTITIES)
        log_warning("--normalize has no effect here");
    return true;
}

static bool check_task(const model_info *m, const text_order *order, error *err) {
    if (m->text.takes_text && !text_recipe_allows(&m->text, order->task, err))
        return error_set(err, ERR_INVALID,
                         "the task of model '%s' is %s, not %s; if that is wrong, set \"task\" "
                         "under \"text\" in its inferd.json",
                         m->name, text_task_names[m->text.task], text_task_names[order->task]);
    return text_order_check(order, m, err);
}

static bool run_lines(text_command *c, model *m, request_core *core, error *err) {
    const options *o = c->options;
    text_batch *b = &c->batch;
    if (b->order.task != TEXT_ENTITIES && !m->info.text.is_meant_for_text) {
        c->failure = RUN_IS_FOR_PHOTOS;
        return false;
    }
    if (!read_flags(o, b, err)) {
        c->failure = EXIT_USAGE;
        return false;
    }
    if (!check_task(&m->info, &b->order, err)) return false;
    text_lines_read(o->paths + 1, o->path_count - 1, &c->input);
    if (c->input.count == 0) return error_set(err, ERR_INVALID, "found no text there");
    if (!json_lines_open(&b->output, o->files.output, err)) return false;
    c->max_tokens = m->info.text.max_tokens;
    text_batch_run(b, m, core);
    return json_lines_close(&b->output, err);
}

static int summarise(const text_command *c) {
    const text_batch *b = &c->batch;
    if (b->truncated > 0)
        log_warning("%zu line%s cut at the model's limit of %zu tokens", b->truncated,
                    b->truncated == 1 ? " was" : "s were", c->max_tokens);
    if (c->input.count + c->input.blank > 1) {
        fprintf(stderr, "%zu done, %zu failed", b->made, b->failed);
        if (c->input.blank > 0) fprintf(stderr, ", %zu skipped as blank", c->input.blank);
        fputs(signals_want_stop() ? "; interrupted\n" : "\n", stderr);
    }
    return b->made > 0 && b->made == c->input.count ? EXIT_SUCCESS : EXIT_FAILURE;
}

static bool run_with(text_command *c, const char *path, error *err) {
    lone_model lone;
    model *m = NULL;
    /* Lines share batches only once trial runs have shown that to be safe. */
    bool ok = lone_model_open(&lone, c->options, path, REGISTRY_INSPECTS, err) &&
              lone_model_load(&lone, false, &m, err) && (!m || run_lines(c, m, &lone.core, err));
    return lone_model_close(&lone, ok, err);
}

int run_text(const options *o, text_task task) {
    bool may_be_photos = task != TEXT_ENTITIES;
    if (may_be_photos && names_only_photos(o)) return RUN_IS_FOR_PHOTOS;

    text_command c = {.options = o, .batch.order.task = task, .failure = EXIT_FAILURE};
    c.batch.input = &c.input;
    error err;
    char *path = lone_model_locate(o, o->files.model, &err);
    if (path && may_be_photos && !lone_model_has_tokenizer(o, path)) c.failure = RUN_IS_FOR_PHOTOS;
    bool ok = path && c.failure != RUN_IS_FOR_PHOTOS && run_with(&c, path, &err);
    if (!ok && c.failure != RUN_IS_FOR_PHOTOS) log_error("%s", err.text);
    int status = ok ? summarise(&c) : c.failure;
    text_lines_free(&c.input);
    free(path);
    return status;
}
