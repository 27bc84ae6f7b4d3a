#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "server/cli/commands.h"
#include "server/cli/file_batch.h"
#include "server/cli/naming.h"
#include "server/event/loop.h"
#include "server/event/signals.h"
#include "server/models/registry.h"
#include "server/pull/pull.h"

/* The flags go through the same checks as a request's parameters. */
static bool read_photo_options(const options *o, photo_options *out, error *err) {
    const char *given[][2] = {
        {"format", o->cutout.format ? o->cutout.format : naming_file_extension(o->cutout.output)},
        {"quality", o->cutout.quality},
        {"background", o->cutout.background},
        {"padding", o->cutout.padding},
        {"threshold", o->cutout.threshold},
    };
    pair_list fields = {0};
    for (size_t i = 0; i < COUNT_OF(given); i++)
        if (given[i][1]) pairs_suggest(&fields, given[i][0], given[i][1]);
    bool ok = photo_options_read(&fields, TASK_CUTOUT, out, err);
    out->crop = o->cutout.crop;
    out->refine = o->cutout.refine;
    pairs_free(&fields);
    return ok;
}

static bool list_work(const options *o, const photo_options *how, worklist *out, error *err) {
    static const char *const extensions[] = {
        [FORMAT_PNG] = "png", [FORMAT_WEBP] = "webp", [FORMAT_JPEG] = "jpg"};
    char suffix[32];
    snprintf(suffix, sizeof suffix, "_nbg%s.%s", how->crop ? "_cropped" : "",
             extensions[how->format]);
    worklist_order order = {o->paths, o->path_count, o->cutout.output, suffix, o->cutout.overwrite};
    return worklist_make(&order, out, err);
}

/* The caller frees the path. */
static char *locate_model(const options *o, error *err) {
    const char *name = o->cutout.model ? o->cutout.model : PULL_DEFAULT_REMOVER;
    if (access(name, F_OK) == 0 || (strchr(name, '/') && strncmp(name, "hf:", 3) != 0))
        return xstrdup(name);

    char *repository = pull_repository(o), *path = path_join(repository, name);
    free(repository);
    if (path_is_folder(path)) return path;
    free(path);
    path = pull_model(o, name, err);
    if (!path && !o->cutout.model)
        error_prepend(err, "no --model is named, and the default cannot be had");
    return path;
}

static bool choose_model(const registry *reg, file_batch *c, error *err) {
    const char *name = registry_default_name(reg, err);
    model *m = c->model = name ? registry_find(reg, bytes_of(name), (bytes){0}, err) : NULL;
    if (!m)
        return error_set(
            err, ERR_INVALID,
            "--model must name one model for cut-outs, and not a repository of several");
    return deployment_check_open(&m->deployment, err) &&
           (recipe_allows(&m->info.recipe, &m->info.settings.image, TASK_CUTOUT, err) ||
            error_within(err, "model '%s'", m->info.name));
}

static bool cut_out_with(const char *path, const options *given, file_batch *c, error *err) {
    options o = *given;
    o.paths = &path;
    o.path_count = 1;
    o.default_model = NULL;

    registry reg;
    request_core core;
    request_core_open(&core, &reg, &o, FOREVER);
    bool ok = registry_open(&reg, &o, REGISTRY_HURRIES, err) && registry_load(&reg, err) &&
              (signals_want_stop() || choose_model(&reg, c, err));
    if (ok && !signals_want_stop()) file_batch_run(c, &core);
    bool is_clean = registry_close(&reg);
    request_core_close(&core);
    return ok && (is_clean || error_set(err, ERR_INTERNAL, "a runner failed while stopping"));
}

static bool cut_out(const options *o, file_batch *c, error *err) {
    if (c->list->count == 0) return error_set(err, ERR_INVALID, "found no photos there");
    if (!file_batch_prepare(c)) return true;
    char *path = locate_model(o, err);
    bool ok = path && cut_out_with(path, o, c, err);
    free(path);
    return ok;
}

static void summarise(const file_batch *c) {
    if (c->list->count == 1 && c->made == 1 && !is_standard_stream(c->list->items->output))
        fprintf(stderr, "Wrote %s\n", c->list->items->output);
    else if (c->list->count > 1 || c->skipped > 0)
        fprintf(stderr, "%zu cut out, %zu skipped as finished, %zu failed%s\n", c->made, c->skipped,
                c->failed,
                signals_want_stop() ? "; interrupted, so run it again for the rest" : "");
}

int command_cutout(const options *o) {
    worklist work = {0};
    file_batch c = {.list = &work};
    error err;
    int status = EXIT_USAGE;
    bool ok = read_photo_options(o, &c.options, &err) && list_work(o, &c.options, &work, &err);
    if (ok) {
        ok = cut_out(o, &c, &err);
        status = ok && c.made + c.skipped == work.count ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    if (ok)
        summarise(&c);
    else
        log_error("%s", err.text);
    worklist_free(&work);
    return status;
}
