#include "server/pull/pull_plan.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/text_file.h"
#include "server/pull/names.h"

static char *name_for_hub(const pull_plan *plan) {
    error unknown;
    char *name = reference_model_name(&plan->hub, false);
    if (name_suits_model(name) && !catalogue_find(&plan->catalogue, name, &unknown)) return name;
    free(name);
    return reference_model_name(&plan->hub, true);
}

static bool locate(pull_plan *plan, const char *repository, error *err) {
    const char *source = plan->entry ? plan->entry->source : plan->text;
    if (source && reference_is_hub(source) && !reference_parse(source, &plan->hub, err))
        return false;
    plan->name = plan->entry ? xstrdup(plan->text) : name_for_hub(plan);
    plan->folder = path_join(repository, plan->name);
    return true;
}

bool pull_plan_read(const char *text, const char *own_catalogue, const char *repository,
                    pull_plan *out, error *err) {
    *out = (pull_plan){.text = text};
    if (!catalogue_read(own_catalogue, &out->catalogue, err)) return false;
    if (!reference_is_hub(text) && !(out->entry = catalogue_find(&out->catalogue, text, err)))
        return false;
    out->step_count = out->entry ? out->entry->step_count : 0;
    out->steps = xcalloc(out->step_count, sizeof *out->steps);
    for (size_t i = 0; i < out->step_count; i++) {
        const catalogue_entry *step = out->entry->steps[i];
        out->steps[i] = (pull_plan){.text = step->name, .entry = step};
        if (!locate(&out->steps[i], repository, err)) return false;
    }
    return locate(out, repository, err);
}

static void free_location(pull_plan *plan) {
    reference_free(&plan->hub);
    free(plan->name);
    free(plan->folder);
}

void pull_plan_free(pull_plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++)
        free_location(&plan->steps[i]);
    free(plan->steps);
    free_location(plan);
    catalogue_free(&plan->catalogue);
}

const char *pull_plan_model_place(const char *remote_name) {
    const char *dot = strrchr(remote_name, '.');
    return dot && strcmp(dot, ".ort") == 0 ? VERSION_FOLDER "model.ort"
                                           : VERSION_FOLDER "model.onnx";
}

/* Sets `reference` and `file`, which the result owns, or returns NULL. */
static json_t *read_record(const pull_plan *plan, const char **reference, const char **file) {
    error unreadable;
    char *path = path_join(plan->folder, RECORD_FILE);
    json_t *record = text_file_read_json(path, &unreadable);
    free(path);
    if (json_unpack(record, "{s:s, s:s}", "reference", reference, "file", file) == 0) return record;
    json_decref(record);
    return NULL;
}

static bool means(const pull_plan *plan, const char *reference, const char *file) {
    if (plan->entry) return strcmp(reference, plan->text) == 0;
    hub_reference pulled;
    error malformed;
    bool same = reference_parse(reference, &pulled, &malformed) &&
                strcasecmp(pulled.repo, plan->hub.repo) == 0 &&
                strcmp(pulled.revision, plan->hub.revision) == 0 &&
                reference_admits(&plan->hub, file);
    reference_free(&pulled);
    return same;
}

bool pull_plan_is_in_place(const pull_plan *plan) {
    const char *reference, *file;
    json_t *record = read_record(plan, &reference, &file);
    if (!record) return false;
    char *model =
        path_join(plan->folder, plan->step_count ? SETTINGS_FILE : pull_plan_model_place(file));
    bool is_there = means(plan, reference, file) && path_is_file(model);
    free(model);
    json_decref(record);
    return is_there;
}

bool pull_plan_is_done(const pull_plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++)
        if (!pull_plan_is_in_place(&plan->steps[i])) return false;
    return pull_plan_is_in_place(plan);
}

static bool fail_taken(const pull_plan *plan, const char *path, error *err) {
    const char *reference, *file, *cure = "rename or remove it, or choose another --repository";
    json_t *record = read_record(plan, &reference, &file);
    if (!record)
        error_format(err, ERR_INVALID, "%s exists, and was not pulled; %s", path, cure);
    else if (means(plan, reference, file))
        error_format(err, ERR_INVALID, "%s has lost its %s; %s", path,
                     plan->step_count ? SETTINGS_FILE : "model file", cure);
    else
        error_format(err, ERR_INVALID, "%s already holds %s; %s", path, reference, cure);
    json_decref(record);
    return false;
}

bool pull_plan_has_room(const pull_plan *plan, error *err) {
    /* A lone file is served under the same name as the folder would be. */
    static const char *const endings[] = {"", ".onnx", ".ort"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(endings); i++) {
        char *path = xasprintf("%s%s", plan->folder, endings[i]);
        ok = lstat(path, &(struct stat){0}) != 0 || fail_taken(plan, path, err);
        free(path);
    }
    return ok;
}
