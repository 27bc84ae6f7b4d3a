#include "config/family_table.h"

#include <strings.h>

#include "base/text.h"
#include "config/families.h"

static const family *const groups[] = {
    ultralytics_families, detector_families,  face_families,  yolo_families,    classifier_families,
    refused_families,     segmenter_families, depth_families, picture_families, ocr_families,
};

const family *family_at(size_t index) {
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const family *f = groups[i]; f->name; f++)
            if (index-- == 0) return f;
    return NULL;
}

static bool find_named(const char *name, const family **out, error *err) {
    suggestion nearest = {.wrong = bytes_of(name)};
    for (size_t i = 0; (*out = family_at(i)); i++) {
        if (strcasecmp((*out)->name, name) == 0) return true;
        suggestion_offer(&nearest, (*out)->name);
    }
    if (nearest.best)
        return error_set(err, ERR_INVALID,
                         "inferd.json names the unknown family '%.50s'; did you mean '%s'?", name,
                         nearest.best);
    return error_set(err, ERR_INVALID, "inferd.json names the unknown family '%.50s'", name);
}

/* A task from inferd.json lifts a refusal. One from any file beats what only the graph suggests,
 * and so does a layout of boxes. */
static bool is_overruled(const family *f, match how, const image_settings *s) {
    if (how < BY_NAMES && image_is_set(s, "boxes")) return true;
    if (s->task == TASK_AUTO || s->task == f->task) return false;
    return how < BY_METADATA || (f->refusal && image_is_set(s, "task"));
}

bool family_choose(const evidence *e, const family **out, match *how, error *err) {
    *how = BY_SETTINGS;
    if (e->settings->family) return find_named(e->settings->family, out, err);

    *out = NULL;
    *how = NO_MATCH;
    const family *f;
    for (size_t i = 0; (f = family_at(i)); i++) {
        match found = f->recognize(e);
        if (found <= *how || is_overruled(f, found, e->settings)) continue;
        *out = f;
        *how = found;
    }
    return true;
}
