#include "server/models/version_set.h"

#include <stdlib.h>

#include "server/event/loop.h"

/* People replace a folder by removing it and copying another in. */
#define GONE_AFTER (2 * SECOND)
#define RETRY_AFTER SECOND

version_set *version_set_create(model_host *host, const char *name) {
    version_set *s = xmalloc(sizeof *s);
    *s = (version_set){.host = host, .name = xstrdup(name)};
    list_init(&s->models);
    return s;
}

static void free_sources(version_set *s) {
    for (size_t i = 0; i < s->source_count; i++)
        source_free(&s->sources[i]);
    free(s->sources);
}

void version_set_destroy(version_set *s) {
    LIST_EACH (&s->models, model, in_set, m)
        model_dismiss(m);
    free_sources(s);
    free(s->name);
    free(s);
}

static const model_source *find_source(const version_set *s, int64_t number) {
    for (size_t i = 0; i < s->source_count; i++)
        if (s->sources[i].number == number) return &s->sources[i];
    return NULL;
}

void version_set_update(version_set *s, model_source *sources, size_t count, bool at_once) {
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

static model *find_model(const version_set *s, int64_t number, bool serving) {
    LIST_EACH (&s->models, model, in_set, m)
        if (m->source.number == number && m->serving == serving) return m;
    return NULL;
}

static bool is_served(const version_set *s, const model_source *source) {
    const model *m = find_model(s, source->number, true);
    return m && m->source.print == source->print;
}

static bool is_tried(const model *m, const model_source *source) {
    return m && m->source.print == source->print && m->source.selected == source->selected &&
           (m->deployment.state != MODEL_FAILED || m->source.surroundings == source->surroundings);
}

static bool awaits_a_try(const version_set *s, const model_source *source) {
    const model *m = find_model(s, source->number, false);
    if (!is_tried(m, source)) return true;
    /* What failed in a shortage of descriptors or memory is not the files' fault. */
    return m->deployment.state == MODEL_FAILED && m->deployment.failure.kind == ERR_UNAVAILABLE &&
           clock_now() - m->created_at >= RETRY_AFTER;
}

static void promote(version_set *s, model *m) {
    model *old = find_model(s, m->source.number, true);
    if (old) model_dismiss(old);
    m->serving = true;
}

static void start_model(version_set *s, const model_source *source) {
    model *coming = find_model(s, source->number, false),
          *old = find_model(s, source->number, true);
    /* A version's counters go on through a reload. */
    model *m = model_create(s->host, source, old ? old->deployment.stats : coming ? coming->deployment.stats : NULL);
    if (coming) model_dismiss(coming);
    list *place = &s->models;
    LIST_EACH (&s->models, model, in_set, other)
        if (place == &s->models && other->source.number < source->number) place = &other->in_set;
    list_insert_before(place, &m->in_set);
}

/* Sorts out the models that have loaded, failed, or been overtaken. */
static void review_models(version_set *s) {
    for (model *ready = NULL;; ready = NULL) {
        LIST_EACH (&s->models, model, in_set, m) {
            const model_source *source = find_source(s, m->source.number);
            if (m->serving && m->deployment.state == MODEL_FAILED && !find_model(s, m->source.number, false))
                m->serving = false;
            if (!s->wanted || (!m->serving && (!source || is_served(s, source))))
                model_dismiss(m);
            else if (!m->serving && m->deployment.state == MODEL_READY)
                ready = m;
        }
        if (!ready) return;
        promote(s, ready);
    }
}

/* A version whose folder has lost its model is in the middle of being copied, and stays. */
static void dismiss_the_unselected(version_set *s) {
    LIST_EACH (&s->models, model, in_set, m)
        if (!find_source(s, m->source.number)) model_dismiss(m);
}

bool version_set_review(version_set *s) {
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

void version_set_ask(version_set *s) {
    s->wanted = true;
    s->used_at = clock_now();
    s->host->changed(s->host);
    LIST_EACH (&s->models, model, in_set, m)
        if (m->deployment.state == MODEL_FAILED) m->source.print = 0;
}

model *version_set_find(const version_set *s, bytes version) {
    model *coming = NULL;
    LIST_EACH (&s->models, model, in_set, m) {
        if (version.size > 0 && !bytes_are(version, m->info.version)) continue;
        if (m->serving) return m;
        if (!coming && (m->source.selected || version.size > 0)) coming = m;
    }
    return coming;
}

const model *version_set_successor(const version_set *s, const model *m) {
    return m->serving ? find_model(s, m->source.number, false) : NULL;
}

static const model *failure_of(const version_set *s, const model_source *source) {
    const model *m = find_model(s, source->number, false);
    return is_tried(m, source) && m->deployment.state == MODEL_FAILED ? m : NULL;
}

bool version_set_is_settled(const version_set *s) {
    for (size_t i = 0; s->wanted && i < s->source_count; i++)
        if (s->sources[i].selected && !is_served(s, &s->sources[i]) &&
            !failure_of(s, &s->sources[i]))
            return false;
    return true;
}

const error *version_set_failure(const version_set *s) {
    for (size_t i = 0; i < s->source_count; i++) {
        const model *failed = s->sources[i].selected ? failure_of(s, &s->sources[i]) : NULL;
        if (failed) return &failed->deployment.failure;
    }
    return NULL;
}
