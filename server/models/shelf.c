#include "server/models/shelf.h"

#include <stdlib.h>

#include "server/loop.h"
#include "server/models/fleet.h"

/* People replace a folder by removing it and copying another in. */
#define GONE_AFTER (2 * SECOND)
#define RETRY_AFTER SECOND

shelf *shelf_create(fleet *f, const char *name) {
    shelf *s = xmalloc(sizeof *s);
    *s = (shelf){.fleet = f, .name = xstrdup(name)};
    list_init(&s->models);
    return s;
}

static void free_sources(shelf *s) {
    for (size_t i = 0; i < s->source_count; i++)
        source_free(&s->sources[i]);
    free(s->sources);
}

void shelf_destroy(shelf *s) {
    LIST_EACH (&s->models, model, on_shelf, m)
        model_dismiss(m);
    free_sources(s);
    free(s->name);
    free(s);
}

static const model_source *find_source(const shelf *s, int64_t number) {
    for (size_t i = 0; i < s->source_count; i++)
        if (s->sources[i].number == number) return &s->sources[i];
    return NULL;
}

void shelf_update(shelf *s, model_source *sources, size_t count, bool at_once) {
    uint64_t now = clock_now();
    model_source *kept = xcalloc(count, sizeof *kept);
    for (size_t i = 0; i < count; i++) {
        const model_source *old = find_source(s, sources[i].number);
        bool same = old && old->print == sources[i].print;
        kept[i] = sources[i];
        kept[i].seen_at = same ? old->seen_at : now;
        kept[i].settled = at_once || (same && (old->settled || now - old->seen_at >= SETTLE_TIME));
        sources[i] = (model_source){0};
    }
    if (count > 0 || s->source_count > 0) s->missing_since = now;
    if (at_once) s->missing_since = 0;
    free_sources(s);
    s->sources = kept;
    s->source_count = count;
}

static model *find_model(const shelf *s, int64_t number, bool serving) {
    LIST_EACH (&s->models, model, on_shelf, m)
        if (m->source.number == number && m->serving == serving) return m;
    return NULL;
}

static bool is_served(const shelf *s, const model_source *source) {
    const model *m = find_model(s, source->number, true);
    return m && m->source.print == source->print;
}

static bool is_tried(const model *m, const model_source *source) {
    return m && m->source.print == source->print && m->source.selected == source->selected &&
           (m->state != MODEL_FAILED || m->source.surroundings == source->surroundings);
}

static bool awaits_a_try(const shelf *s, const model_source *source) {
    const model *m = find_model(s, source->number, false);
    if (!is_tried(m, source)) return true;
    /* What failed in a shortage of descriptors or memory is not the files' fault. */
    return m->state == MODEL_FAILED && m->failure.kind == ERR_UNAVAILABLE &&
           clock_now() - m->created_at >= RETRY_AFTER;
}

static void promote(shelf *s, model *m) {
    model *old = find_model(s, m->source.number, true);
    if (old) model_dismiss(old);
    m->serving = true;
}

static void start_model(shelf *s, const model_source *source) {
    model *coming = find_model(s, source->number, false),
          *old = find_model(s, source->number, true);
    /* A version's counters go on through a reload. */
    model *m = model_create(s->fleet, source, old ? old->stats : coming ? coming->stats : NULL);
    if (coming) model_dismiss(coming);
    list *place = &s->models;
    LIST_EACH (&s->models, model, on_shelf, other)
        if (place == &s->models && other->source.number < source->number) place = &other->on_shelf;
    list_insert_before(place, &m->on_shelf);
}

/* Sorts out the models that have loaded, failed, or been overtaken. */
static void review_models(shelf *s) {
    for (model *ready = NULL;; ready = NULL) {
        LIST_EACH (&s->models, model, on_shelf, m) {
            const model_source *source = find_source(s, m->source.number);
            if (m->serving && m->state == MODEL_FAILED && !find_model(s, m->source.number, false))
                m->serving = false;
            if (!s->wanted || (!m->serving && (!source || is_served(s, source))))
                model_dismiss(m);
            else if (!m->serving && m->state == MODEL_READY)
                ready = m;
        }
        if (!ready) return;
        promote(s, ready);
    }
}

/* A version whose folder has lost its model is in the middle of being copied, and stays. */
static void dismiss_the_unselected(shelf *s) {
    LIST_EACH (&s->models, model, on_shelf, m)
        if (!find_source(s, m->source.number)) model_dismiss(m);
}

bool shelf_review(shelf *s) {
    review_models(s);
    bool complete = true, unsettled = false;
    for (size_t i = 0; s->wanted && i < s->source_count; i++) {
        const model_source *source = &s->sources[i];
        if (is_served(s, source)) continue;
        complete &= !source->selected;
        unsettled |= !source->settled;
        if (source->settled && awaits_a_try(s, source)) start_model(s, source);
    }
    if (s->source_count == 0)
        unsettled = s->missing_since && clock_now() - s->missing_since < GONE_AFTER;
    if (complete && !unsettled) dismiss_the_unselected(s);
    s->proven |= complete && s->wanted;
    return unsettled;
}

void shelf_ask(shelf *s) {
    s->wanted = true;
    s->used_at = clock_now();
    fleet_review_soon(s->fleet);
    LIST_EACH (&s->models, model, on_shelf, m)
        if (m->state == MODEL_FAILED) m->source.print = 0;
}

model *shelf_find(const shelf *s, bytes version) {
    model *coming = NULL;
    LIST_EACH (&s->models, model, on_shelf, m) {
        if (version.size > 0 && !bytes_are(version, m->version)) continue;
        if (m->serving) return m;
        if (!coming && (m->source.selected || version.size > 0)) coming = m;
    }
    return coming;
}

const model *shelf_successor(const shelf *s, const model *m) {
    return m->serving ? find_model(s, m->source.number, false) : NULL;
}

static const model *failure_of(const shelf *s, const model_source *source) {
    const model *m = find_model(s, source->number, false);
    return is_tried(m, source) && m->state == MODEL_FAILED ? m : NULL;
}

bool shelf_is_settled(const shelf *s) {
    for (size_t i = 0; s->wanted && i < s->source_count; i++)
        if (s->sources[i].selected && !is_served(s, &s->sources[i]) &&
            !failure_of(s, &s->sources[i]))
            return false;
    return true;
}

const error *shelf_failure(const shelf *s) {
    for (size_t i = 0; i < s->source_count; i++) {
        const model *failed = s->sources[i].selected ? failure_of(s, &s->sources[i]) : NULL;
        if (failed) return &failed->failure;
    }
    return NULL;
}
