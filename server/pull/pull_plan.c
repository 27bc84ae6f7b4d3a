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

bool pull_plan_read(const char *text, const char *own_catalogue, const char *repository,
                    pull_plan *out, error *err) {
    *out = (pull_plan){.text = text};
    if (!catalogue_read(own_catalogue, &out->catalogue, err)) return false;
    if (!reference_is_hub(text) && !(out->entry = catalogue_find(&out->catalogue, text, err)))
        return false;
    const char *source = out->entry ? out->entry->source : text;
    if (reference_is_hub(source) && !reference_parse(source, &out->hub, err)) return false;
    out->name = out->entry ? xstrdup(text) : name_for_hub(out);
    out->folder = path_join(repository, out->name);
    return true;
}

void pull_plan_free(pull_plan *plan) {
    catalogue_free(&plan->catalogue);
    reference_free(&plan->hub);
    free(plan->name);
    free(plan->folder);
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

bool pull_plan_is_done(const pull_plan *plan) {
    const char *reference, *file;
    json_t *record = read_record(plan, &reference, &file);
    if (!record) return false;
    char *model = path_join(plan->folder, pull_plan_model_place(file));
    bool granted = means(plan, reference, file) && path_is_file(model);
    free(model);
    json_decref(record);
    return granted;
}

static bool fail_taken(const pull_plan *plan, const char *path, error *err) {
    const char *reference, *file, *cure = "rename or remove it, or choose another --repository";
    json_t *record = read_record(plan, &reference, &file);
    if (!record)
        error_format(err, ERR_INVALID, "%s exists, and was not pulled; %s", path, cure);
    else if (means(plan, reference, file))
        error_format(err, ERR_INVALID, "%s has lost its model file; %s", path, cure);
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
