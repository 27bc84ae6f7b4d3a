#include "server/pull/pull_missing.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/text_file.h"
#include "config/text_folder.h"
#include "server/pull/disk.h"
#include "server/pull/pull_plan.h"
#include "server/pull/pull_text.h"

bool pull_made(const char *folder) {
    return disk_has(folder, RECORD_FILE);
}

/* The catalogue's settings for text say what the hub's files leave out. */
static bool add_settings(const options *o, const char *reference, const char *folder, stage *s,
                         error *err) {
    if (reference_is_hub(reference) || disk_has(folder, TOKENIZER_FILE) ||
        disk_has(folder, SETTINGS_FILE))
        return true;
    catalogue c;
    bool ok = catalogue_read(o->catalogue, &c, err);
    const catalogue_entry *e = ok ? catalogue_find(&c, reference, &(error){0}) : NULL;
    if (e && json_object_get(e->settings, "text"))
        ok = stage_add_json(s, e->settings, SETTINGS_FILE, err);
    catalogue_free(&c);
    return ok;
}

static bool fetch(const hub_reference *source, const char *folder, stage *s, error *err) {
    hub h = {0};
    http_client *c = http_client_open(err);
    bool ok =
        c && hub_open(&h, c, source, err) && pull_text_files(&h, s, source->file, folder, err);
    hub_close(&h);
    http_client_close(c);
    return ok;
}

static bool complete(const options *o, const char *reference, const hub_reference *source,
                     const char *folder, size_t *added, error *err) {
    if (!source->file) return error_set(err, ERR_INVALID, "its %s names no file", RECORD_FILE);
    if (hub_is_offline())
        return error_set(err, ERR_UNAVAILABLE, "HF_HUB_OFFLINE forbids downloads; unset that");
    char *repository = path_folder(folder);
    stage s;
    bool ok = stage_open(&s, repository, path_name(folder), err) &&
              add_settings(o, reference, folder, &s, err) && fetch(source, folder, &s, err) &&
              stage_merge(&s, folder, err);
    for (; ok && *added < s.files.count; ++*added)
        fprintf(stderr, "Added %s to %s\n", s.files.keys[*added], path_name(folder));
    stage_close(&s);
    free(repository);
    return ok;
}

bool pull_missing(const options *o, const char *folder, error *err) {
    char *path = path_join(folder, RECORD_FILE);
    json_t *record = text_file_read_json(path, err);
    const char *reference, *source;
    hub_reference pinned = {0};
    size_t added = 0;
    bool ok = record &&
              (json_unpack(record, "{s:s, s:s}", "reference", &reference, "source", &source) == 0 ||
               error_set(err, ERR_INVALID, "%s does not say where the model came from", path));
    if (ok && reference_is_hub(source))
        ok = reference_parse(source, &pinned, err) &&
             complete(o, reference, &pinned, folder, &added, err);
    if (ok && added == 0) fprintf(stderr, "There is nothing to add to %s\n", path_name(folder));
    reference_free(&pinned);
    json_decref(record);
    free(path);
    return ok || error_within(err, "cannot add to %s", path_name(folder));
}
