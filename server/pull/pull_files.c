#include "server/pull/pull_files.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "graph/external_data.h"
#include "server/client/url_parts.h"
#include "server/pull/names.h"
#include "server/pull/pull_text.h"

/* `stated` is the licence that the hub gives, or NULL. */
static const char *licence_of(const pull_plan *plan, const char *stated) {
    return plan->entry ? plan->entry->licence : stated ? stated : "not stated";
}

static void announce(const pull_plan *plan, const char *url, const char *licence) {
    progress_say("Pulling %s from %.*s (licence: %s)", plan->name, BYTES_ARG(url_host(url)),
                 licence);
    if (plan->entry && plan->entry->untried)
        progress_say("The catalogue marks it untried: it has not been pulled from there and run");
    if (plan->entry ? plan->entry->non_commercial : strstr(licence, "-nc") != NULL)
        log_warning("%s is for NON-COMMERCIAL use only", plan->name);
}

static bool add_record(const pull_plan *plan, stage *s, const char *source, const char *path,
                       const sha256 *sum, const char *licence, error *err) {
    json_t *record =
        json_pack("{s:s, s:s, s:s, s:s*, s:s}", "reference", plan->text, "source", source, "file",
                  path, "sha256", *sum->text ? sum->text : NULL, "licence", licence);
    bool ok = stage_add_json(s, record, RECORD_FILE, err);
    json_decref(record);
    return ok;
}

static bool files_from_url(const pull_plan *plan, http_client *c, stage *s, error *err) {
    const catalogue_entry *e = plan->entry;
    remote_file file = {.url = xstrdup(e->source), .size = e->size, .sum = e->sum};
    /* Without the password or the signature that a URL may hold. */
    const char *host = url_host(e->source).data;
    char *source = xasprintf("%.*s://%.*s", (int)strcspn(e->source, ":"), e->source,
                             (int)strcspn(host, "?#"), host);
    announce(plan, e->source, e->licence);
    bool ok = stage_download(s, &(web){.client = c}, &file, pull_plan_model_place(source), err) &&
              add_record(plan, s, source, path_name(source), &e->sum, e->licence, err);
    free(source);
    free(file.url);
    return ok;
}

static bool add_weights_file(const hub *h, stage *s, const char *model, const char *name,
                             error *err) {
    char *path = xasprintf("%.*s%s", (int)(path_name(model) - model), model, name);
    char *place = xasprintf(VERSION_FOLDER "%s", name);
    bool ok;
    if (!path_stays_inside(name) || path_is_model(name))
        ok = error_set(err, ERR_INVALID,
                       "%s wants its weights at '%s', which is not a safe place; export it again",
                       model, name);
    else if (!hub_has(h, path))
        ok = error_set(err, ERR_INVALID, "%s needs %s, which %s lacks; choose another :FILE", model,
                       path, h->reference->repo);
    else
        ok = hub_download(h, path, s, place, err);
    free(place);
    free(path);
    return ok;
}

static bool add_weights(const hub *h, stage *s, const char *model, error *err) {
    external_files weights;
    bool ok = external_files_find(stage_find(s, pull_plan_model_place(model)), &weights, err);
    for (size_t i = 0; ok && i < weights.count; i++)
        ok = add_weights_file(h, s, model, weights.names[i], err);
    external_files_free(&weights);
    return ok;
}

static bool add_config(const hub *h, stage *s, const char *model, const char *name, error *err) {
    char *path = hub_find_near(h, model, name);
    bool ok = !path || hub_download(h, path, s, name, err);
    free(path);
    return ok;
}

static bool files_from_hub(const pull_plan *plan, const hub *h, stage *s, error *err) {
    const char *model = hub_choose_model(h, err), *licence = licence_of(plan, h->licence);
    if (!model) return false;
    announce(plan, h->environment.endpoint, licence);

    remote_file file;
    bool ok = hub_describe(h, model, &file, err);
    if (plan->entry) {
        file.size = plan->entry->size;
        file.sum = plan->entry->sum;
    }
    if (ok && !*file.sum.text)
        log_warning("the hub gives no SHA-256 for %s, so its content cannot be checked", model);
    char *source = xasprintf("hf:%s@%s:%s", plan->hub.repo, h->commit, model);
    ok = ok && stage_download(s, &h->web, &file, pull_plan_model_place(model), err) &&
         add_weights(h, s, model, err) && add_config(h, s, model, "config.json", err) &&
         add_config(h, s, model, "preprocessor_config.json", err) &&
         pull_text_files(h, s, model, plan->folder, err) &&
         add_record(plan, s, source, model, &file.sum, licence, err);
    free(source);
    free(file.url);
    return ok;
}

static bool add_model(const pull_plan *plan, http_client *c, stage *s, error *err) {
    hub h = {0};
    bool ok = plan->hub.repo ? hub_open(&h, c, &plan->hub, err) && files_from_hub(plan, &h, s, err)
                             : files_from_url(plan, c, s, err);
    hub_close(&h);
    return ok;
}

bool pull_files(const pull_plan *plan, http_client *c, stage *s, error *err) {
    const catalogue_entry *e = plan->entry;
    bool ok = plan->step_count > 0
                  ? add_record(plan, s, "the catalogue", SETTINGS_FILE, &e->sum, e->licence, err)
                  : add_model(plan, c, s, err);
    return ok && (!e || !e->settings || stage_add_json(s, e->settings, SETTINGS_FILE, err));
}
