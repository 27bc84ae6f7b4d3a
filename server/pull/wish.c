#include "server/pull/wish.h"

#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"
#include "config/text_file.h"
#include "server/pull/names.h"

static char *name_for_hub(const wish *w) {
    error unknown;
    char *name = reference_model_name(&w->hub, false);
    if (name_suits_model(name) && !catalogue_find(&w->catalogue, name, &unknown)) return name;
    free(name);
    return reference_model_name(&w->hub, true);
}

bool wish_read(const char *text, const char *own_catalogue, const char *repository, wish *out,
               error *err) {
    *out = (wish){.text = text};
    if (!catalogue_read(own_catalogue, &out->catalogue, err)) return false;
    if (!reference_is_hub(text) && !(out->entry = catalogue_find(&out->catalogue, text, err)))
        return false;
    const char *source = out->entry ? out->entry->source : text;
    if (reference_is_hub(source) && !reference_parse(source, &out->hub, err)) return false;
    out->name = out->entry ? xstrdup(text) : name_for_hub(out);
    out->folder = path_join(repository, out->name);
    return true;
}

void wish_free(wish *w) {
    catalogue_free(&w->catalogue);
    reference_free(&w->hub);
    free(w->name);
    free(w->folder);
}

const char *wish_model_place(const char *remote_name) {
    const char *dot = strrchr(remote_name, '.');
    return dot && strcmp(dot, ".ort") == 0 ? VERSION_FOLDER "model.ort"
                                           : VERSION_FOLDER "model.onnx";
}

/* Sets `reference` and `file`, which the result owns, or returns NULL. */
static json_t *read_record(const wish *w, const char **reference, const char **file) {
    error unreadable;
    char *path = path_join(w->folder, RECORD_FILE);
    json_t *record = text_file_read_json(path, &unreadable);
    free(path);
    if (json_unpack(record, "{s:s, s:s}", "reference", reference, "file", file) == 0) return record;
    json_decref(record);
    return NULL;
}

static bool means(const wish *w, const char *reference, const char *file) {
    if (w->entry) return strcmp(reference, w->text) == 0;
    hub_reference pulled;
    error malformed;
    bool same = reference_parse(reference, &pulled, &malformed) &&
                strcasecmp(pulled.repo, w->hub.repo) == 0 &&
                strcmp(pulled.revision, w->hub.revision) == 0 && reference_admits(&w->hub, file);
    reference_free(&pulled);
    return same;
}

bool wish_is_granted(const wish *w) {
    const char *reference, *file;
    json_t *record = read_record(w, &reference, &file);
    if (!record) return false;
    char *model = path_join(w->folder, wish_model_place(file));
    bool granted = means(w, reference, file) && path_is_file(model);
    free(model);
    json_decref(record);
    return granted;
}

static bool fail_taken(const wish *w, const char *path, error *err) {
    const char *reference, *file, *cure = "rename or remove it, or choose another --repository";
    json_t *record = read_record(w, &reference, &file);
    if (!record)
        error_format(err, ERR_INVALID, "%s exists, and was not pulled; %s", path, cure);
    else if (means(w, reference, file))
        error_format(err, ERR_INVALID, "%s has lost its model file; %s", path, cure);
    else
        error_format(err, ERR_INVALID, "%s already holds %s; %s", path, reference, cure);
    json_decref(record);
    return false;
}

bool wish_has_room(const wish *w, error *err) {
    /* A lone file is served under the same name as the folder would be. */
    static const char *const endings[] = {"", ".onnx", ".ort"};
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(endings); i++) {
        char *path = xasprintf("%s%s", w->folder, endings[i]);
        ok = lstat(path, &(struct stat){0}) != 0 || fail_taken(w, path, err);
        free(path);
    }
    return ok;
}
