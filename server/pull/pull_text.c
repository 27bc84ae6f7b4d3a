#include "server/pull/pull_text.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "config/text_file.h"
#include "config/text_folder.h"
#include "server/pull/disk.h"
#include "server/pull/names.h"

typedef struct text_pull {
    const hub *hub;
    stage *stage;
    const char *model, *folder;
} text_pull;

static bool add_if_missing(const text_pull *p, const char *name, error *err) {
    char *path = hub_find_near(p->hub, p->model, name);
    bool ok = !path || stage_find(p->stage, name) || disk_has(p->folder, name) ||
              hub_download(p->hub, path, p->stage, name, err);
    free(path);
    return ok;
}

/* The hub's file chooses this name, which must not pass for a version or for settings. */
static bool is_safe_place(const char *place) {
    char *folder = xstrndup(place, strcspn(place, "/"));
    bool is_safe = path_stays_inside(place) && name_suits_model(folder) && !strchr(folder, '.');
    free(folder);
    return is_safe;
}

static bool add_pooling(const text_pull *p, error *err) {
    const char *staged = stage_find(p->stage, MODULES_FILE);
    char *path = staged ? xstrdup(staged) : path_join(p->folder, MODULES_FILE);
    /* What is wrong with the file is told when the model loads. */
    json_t *modules = text_file_read_json(path, &(error){0});
    char *place = text_folder_pooling_file(modules);
    bool is_safe = is_safe_place(place);
    if (!is_safe)
        log_warning("%s puts the pooling in an odd folder, which is not pulled", MODULES_FILE);
    bool ok = !is_safe || add_if_missing(p, place, err);
    free(place);
    json_decref(modules);
    free(path);
    return ok;
}

static bool hub_has_near(const text_pull *p, const char *name) {
    char *path = hub_find_near(p->hub, p->model, name);
    bool has = path;
    free(path);
    return has;
}

bool pull_text_files(const hub *h, stage *s, const char *model, const char *folder, error *err) {
    text_pull p = {h, s, model, folder};
    if (!hub_has_near(&p, TOKENIZER_FILE)) {
        if (hub_has_near(&p, TOKENIZER_CONFIG) && !disk_has(folder, TOKENIZER_FILE))
            log_warning("%s has no %s, so the model will take tensors but no text",
                        h->reference->repo, TOKENIZER_FILE);
        return true;
    }
    for (size_t i = 0; text_folder_json_name(i); i++)
        if (!add_if_missing(&p, text_folder_json_name(i), err)) return false;
    /* Last, since a server that follows the folder takes text from the moment that it is there. */
    return add_pooling(&p, err) && add_if_missing(&p, TOKENIZER_FILE, err);
}
