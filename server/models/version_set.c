#include "server/models/version_set.h"

#include <stdlib.h>

#include "server/event/loop.h"

/* People replace a folder by removing it and copying another in. */
#define GONE_AFTER (2 * SECOND)
#define RETRY_AFTER SECOND

version_set *version_set_create(model_host *host, const char *name) {
    version_set *s = xmalloc(sizeof *s);
    *s = (version_set){
        .host = host, .name = xstrdup(name), .versions = xcalloc(0, sizeof(model_version))};
    return s;
}

static void dismiss(model **m) {
    if (*m) model_dismiss(*m);
    *m = NULL;
}

static void dismiss_both(model_version *v) {
    dismiss(&v->serving);
    dismiss(&v->coming);
}

void version_set_destroy(version_set *s) {
    EACH_VERSION (s, v) {
        dismiss_both(v);
        source_free(&v->source);
    }
    free(s->versions);
    free(s->config);
    free(s->name);
    free(s);
}

static bool serves_a_file(const version_set *s) {
    EACH_VERSION (s, v)
        if (v->serving && !v->serving->is_pipeline) return true;
    return false;
}

/* `found` is NULL if the version is not on disk. */
static void take_source(model_version *v, model_source *found, bool at_once, uint64_t now) {
    model_source old = v->source;
    bool same = found && v->on_disk && old.print == found->print;
    source_free(&v->source);
    v->on_disk = found;
    v->source = found ? *found : (model_source){0};
    v->source.seen_at = same ? old.seen_at : now;
    v->source.settled = at_once || (same && (old.settled || now - old.seen_at >= SETTLE_TIME));
    if (found) *found = (model_source){0};
}

void version_set_update(version_set *s, model_source *sources, size_t count, bool at_once) {
    /* Removing a model's last version unloads it, even if its settings are left behind. */
    if (count == 1 && sources->stands_in && serves_a_file(s)) count = 0;

    uint64_t now = clock_now();
    model_version *merged = xcalloc(s->count + count, sizeof *merged), *v = merged;
    for (size_t old = 0, found = 0; old < s->count || found < count; v++) {
        bool is_known =
            found == count || (old < s->count && s->versions[old].number >= sources[found].number);
        *v = is_known ? s->versions[old++] : (model_version){.number = sources[found].number};
        bool on_disk = found < count && sources[found].number == v->number;
        take_source(v, on_disk ? &sources[found++] : NULL, at_once, now);
    }
    if (count > 0 || s->on_disk_count > 0 || s->held) s->missing_since = now;
    if (at_once) s->missing_since = 0;
    free(s->versions);
    s->versions = merged;
    s->count = (size_t)(v - merged);
    s->on_disk_count = count;
    s->held = false;
}

static bool has_failed(const model *m) {
    return m && m->deployment.state == MODEL_FAILED;
}

static bool is_served(const model_version *v) {
    return v->serving && v->serving->source.print == v->source.print;
}

static bool is_tried(const model_version *v) {
    const model *m = v->coming;
    return m && m->source.print == v->source.print && m->source.selected == v->source.selected &&
           (!has_failed(m) || m->source.surroundings == v->source.surroundings);
}

static bool awaits_a_try(const model_version *v) {
    if (!is_tried(v)) return true;
    /* What failed in a shortage of descriptors, memory or threads is not the files' fault. */
    return has_failed(v->coming) && v->coming->deployment.failure.kind == ERR_UNAVAILABLE &&
           clock_now() - v->coming->created_at >= RETRY_AFTER;
}

static void start_model(const version_set *s, model_version *v) {
    /* A version's counters go on through a reload. */
    const model *before = version_shown(v);
    model *m = model_create(s->host, &v->source, before ? before->deployment.stats : NULL);
    const model *served = v->serving ? v->serving : version_set_find(s, (bytes){0});
    m->replaces_text = served && served->serving && served->info.text.takes_text;
    dismiss(&v->coming);
    v->coming = m;
}

/* Sorts out the models that have loaded, failed, or been overtaken. */
static void review_models(model_version *v) {
    if (has_failed(v->serving) && !v->coming) {
        v->coming = v->serving;
        v->coming->serving = false;
        v->serving = NULL;
    }
    if (!v->on_disk || is_served(v)) dismiss(&v->coming);
    if (!v->coming || v->coming->deployment.state != MODEL_READY) return;
    dismiss(&v->serving);
    v->serving = v->coming;
    v->serving->serving = true;
    v->coming = NULL;
}

/* A version whose folder has lost its model is in the middle of being copied, and stays. */
static void forget_what_is_gone(version_set *s, bool even_if_served) {
    size_t kept = 0;
    EACH_VERSION (s, v) {
        if (!v->on_disk && even_if_served) dismiss_both(v);
        if (v->on_disk || version_shown(v)) s->versions[kept++] = *v;
    }
    s->count = kept;
}

bool version_set_review(version_set *s) {
    bool complete = true, unsettled = false;
    EACH_VERSION (s, v) {
        if (!s->wanted) dismiss_both(v);
        review_models(v);
        if (!s->wanted || !v->on_disk || is_served(v)) continue;
        complete &= !v->source.selected;
        unsettled |= !v->source.settled;
        if (v->source.settled && awaits_a_try(v)) start_model(s, v);
    }
    if (s->on_disk_count == 0)
        unsettled = s->missing_since && clock_now() - s->missing_since < GONE_AFTER;
    forget_what_is_gone(s, complete && !unsettled && !s->held);
    s->proven |= complete && s->wanted;
    return unsettled;
}

void version_set_ask(version_set *s) {
    s->wanted = true;
    s->is_only_a_step = false;
    s->used_at = clock_now();
    s->host->changed(s->host);
    EACH_VERSION (s, v) {
        if (has_failed(v->serving)) v->serving->source.print = 0;
        if (has_failed(v->coming)) v->coming->source.print = 0;
    }
}

void version_set_ask_as_step(version_set *s) {
    bool is_only_a_step = !s->wanted || s->is_only_a_step;
    version_set_ask(s);
    s->is_only_a_step = is_only_a_step;
}

static model *find_highest(const version_set *s) {
    model *coming = NULL;
    EACH_VERSION (s, v) {
        if (v->serving) return v->serving;
        if (!coming && v->coming && v->coming->source.selected) coming = v->coming;
    }
    return coming;
}

static int compare_number(const void *key, const void *item) {
    int64_t wanted = *(const int64_t *)key, number = ((const model_version *)item)->number;
    return (wanted < number) - (wanted > number);
}

model *version_set_find(const version_set *s, bytes version) {
    if (version.size == 0) return find_highest(s);
    char text[sizeof s->versions->source.version];
    snprintf(text, sizeof text, "%.*s", BYTES_ARG(version));
    const model_version *v = bsearch(&(int64_t){strtoll(text, NULL, 10)}, s->versions, s->count,
                                     sizeof *v, compare_number);
    model *m = v ? version_shown(v) : NULL;
    return m && bytes_are(version, m->info.version) ? m : NULL;
}

const error *version_failure(const model_version *v) {
    return has_failed(v->coming) ? &v->coming->deployment.failure : NULL;
}

static bool fails_as_it_is(const model_version *v) {
    return v->source.selected && is_tried(v) && has_failed(v->coming);
}

bool version_set_is_settled(const version_set *s) {
    EACH_VERSION (s, v)
        if (s->wanted && v->source.selected && !is_served(v) && !fails_as_it_is(v)) return false;
    return true;
}

const error *version_set_failure(const version_set *s) {
    EACH_VERSION (s, v)
        if (fails_as_it_is(v)) return version_failure(v);
    return NULL;
}
