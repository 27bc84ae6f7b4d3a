#include "server/pull/hub.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/log.h"
#include "server/client/url_parts.h"
#include "server/http/url.h"
#include "server/pull/names.h"

#define LARGEST_LISTING (64 * MIB)

enum { MOST_CHOICES_SHOWN = 8 };

static const char *cure_for_token(const hub_environment *e) {
    return !e->token ? "run 'hf auth login', or set HF_TOKEN, with a token that may read it"
           : e->token_file
               ? "check that the token that 'hf auth login' saved is valid and may read it"
               : "check that HF_TOKEN is valid and may read it";
}

/* Rewords the failure of a request, if the hub refused it. `path` is NULL for the listing. */
static bool explain(const hub *h, const answer *a, const char *path, error *err) {
    const char *repo = h->reference->repo;
    bytes code = bytes_of(a->error_code), host = url_host(h->environment.endpoint);
    const char *token_cure = cure_for_token(&h->environment);
    if (bytes_are(code, "GatedRepo"))
        return error_set(err, ERR_INVALID, "%s is gated; accept its terms at %.*s/%s, and %s", repo,
                         BYTES_ARG(host), repo, token_cure);
    if (bytes_are(code, "RevisionNotFound"))
        return error_set(err, ERR_INVALID, "%s has no revision '%s'; name a branch, tag or commit",
                         repo, h->reference->revision);
    if (path && a->status == 404)
        return error_set(err, ERR_INVALID, "%.*s lists %s but does not have it; try again later",
                         BYTES_ARG(host), path);
    /* To hide private repositories, the hub answers 401 for those that do not exist. */
    if (a->status == 401 || a->status == 404)
        return error_set(
            err, ERR_INVALID,
            "%.*s shows no repository %s; check the spelling, and if it is private, %s",
            BYTES_ARG(host), repo, token_cure);
    if (a->status == 403)
        return error_set(err, ERR_UNAVAILABLE,
                         "%.*s refuses %s (HTTP status 403); check that your network allows it, "
                         "and %s",
                         BYTES_ARG(host), repo, token_cure);
    return false;
}

static bool store_listing(void *context, uint64_t offset, bytes data, error *err) {
    buffer *text = context;
    text->size = offset;
    buffer_append(text, data.data, data.size);
    return text->size <= LARGEST_LISTING ||
           error_set(err, ERR_INVALID, "the list of files is over %zu MiB", LARGEST_LISTING / MIB);
}

static const json_t *files_of(const hub *h) {
    return json_object_get(h->listing, "siblings");
}

static const char *file_at(const hub *h, size_t index) {
    const json_t *name = json_object_get(json_array_get(files_of(h), index), "rfilename");
    return json_is_string(name) ? json_string_value(name) : "";
}

/* Of a card's several licences, one that forbids commercial use is the one to tell of. */
static const json_t *strictest_of(const json_t *licences) {
    for (size_t i = 0; i < json_array_size(licences); i++) {
        const char *name = json_string_value(json_array_get(licences, i));
        if (name && strstr(name, "-nc")) return json_array_get(licences, i);
    }
    return json_array_get(licences, 0);
}

static bool read_listing(hub *h, bytes text, error *err) {
    /* It holds the model's card, in which its owner may put any number or text. */
    h->listing = json_loadb(text.data, text.size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL);
    h->commit = json_string_value(json_object_get(h->listing, "sha"));
    const json_t *card = json_object_get(h->listing, "cardData");
    const json_t *own_licence = json_object_get(card, "license_name");
    const json_t *licence =
        json_is_string(own_licence) ? own_licence : json_object_get(card, "license");
    h->licence = json_string_value(json_is_array(licence) ? strictest_of(licence) : licence);
    if (h->licence && !name_is_plain(bytes_of(h->licence))) h->licence = NULL;
    if (h->commit && name_is_plain(bytes_of(h->commit)) && json_is_array(files_of(h))) return true;
    return error_set(err, ERR_UNAVAILABLE,
                     "%.*s did not answer as a model hub does; check HF_ENDPOINT, and whether the "
                     "network wants you to sign in",
                     BYTES_ARG(url_host(h->environment.endpoint)));
}

/* A saved token expires unnoticed, and the hub then refuses even what it gives to anyone. */
static bool get_listing(hub *h, const char *url, sink *body, answer *a, error *err) {
    if (web_get(&h->web, url, body, a, err)) return true;
    if (a->status != 401 || !h->environment.token_file) return false;
    h->web.token = NULL;
    if (!web_get(&h->web, url, body, a, err)) return false;
    log_warning("going on without the token in %s, which the hub refuses; run 'hf auth login'",
                h->environment.token_file);
    return true;
}

bool hub_open(hub *h, http_client *c, const hub_reference *reference, error *err) {
    *h = (hub){.reference = reference};
    if (!hub_environment_read(&h->environment, err)) return false;
    h->web = (web){.client = c, .home = h->environment.endpoint, .token = h->environment.token};

    buffer url = {0}, text = {0};
    buffer_printf(&url, "%s/api/models/%s/revision/", h->environment.endpoint, reference->repo);
    url_encode(&url, bytes_of(reference->revision));
    sink body = {.store = store_listing, .context = &text};
    answer a;
    bool ok = get_listing(h, buffer_text(&url), &body, &a, err)
                  ? read_listing(h, buffer_view(&text), err)
                  : explain(h, &a, NULL, err);
    buffer_free(&text);
    buffer_free(&url);
    return ok;
}

void hub_close(hub *h) {
    json_decref(h->listing);
    hub_environment_free(&h->environment);
}

bool hub_has(const hub *h, const char *path) {
    for (size_t i = 0; i < json_array_size(files_of(h)); i++)
        if (strcmp(file_at(h, i), path) == 0) return true;
    return false;
}

char *hub_find_near(const hub *h, const char *model, const char *name) {
    char *beside = xasprintf("%.*s%s", (int)(path_name(model) - model), model, name);
    if (hub_has(h, beside)) return beside;
    free(beside);
    return hub_has(h, name) ? xstrdup(name) : NULL;
}

typedef struct choices {
    size_t count;
    const char *last;
    buffer text;
} choices;

static choices list_models(const hub *h, const hub_reference *filter) {
    choices found = {0};
    for (size_t i = 0; i < json_array_size(files_of(h)); i++) {
        const char *path = file_at(h, i);
        if (!path_is_model(path) || !path_stays_inside(path) || !reference_admits(filter, path))
            continue;
        found.last = path;
        if (found.count++ <= MOST_CHOICES_SHOWN)
            buffer_printf(&found.text, "%s%s", found.count > 1 ? ", " : "",
                          found.count > MOST_CHOICES_SHOWN ? "..." : path);
    }
    return found;
}

const char *hub_choose_model(const hub *h, error *err) {
    static const char *const usual[] = {"onnx/model.onnx", "model.onnx"};
    const hub_reference *r = h->reference;
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (hub_has(h, usual[i]) && reference_admits(r, usual[i])) return usual[i];

    choices all = list_models(h, &(hub_reference){0}), meant = list_models(h, r);
    if (all.count == 0)
        error_format(
            err, ERR_INVALID,
            "%s holds no ONNX file; look for a conversion under onnx-community, or make "
            "one: pip install 'optimum[onnx]' && optimum-cli export onnx --model %s FOLDER",
            r->repo, r->repo);
    else if (meant.count == 0)
        error_format(err, ERR_INVALID, "%s has no model file '%s'; it has %s", r->repo, r->file,
                     buffer_text(&all.text));
    else if (meant.count > 1)
        error_format(err, ERR_INVALID, "%s has %zu models; add :FILE to choose one of %s", r->repo,
                     meant.count, buffer_text(&meant.text));
    buffer_free(&all.text);
    buffer_free(&meant.text);
    return meant.count == 1 ? meant.last : NULL;
}

bool hub_describe(const hub *h, const char *path, remote_file *out, error *err) {
    buffer url = {0};
    buffer_printf(&url, "%s/%s/resolve/%s/", h->environment.endpoint, h->reference->repo,
                  h->commit);
    url_encode_path(&url, bytes_of(path));
    *out = (remote_file){.url = buffer_text(&url)};

    answer a;
    if (!web_head(&h->web, out->url, &a, err)) return explain(h, &a, path, err);
    out->size = a.linked_size > 0 || a.status != 200 ? a.linked_size : a.length;
    /* The tag of a small file is Git's name for it, which is too short to pass for a SHA-256. */
    sha256_parse(bytes_of(*a.linked_etag ? a.linked_etag : a.etag), &out->sum);
    return true;
}

bool hub_download(const hub *h, const char *path, stage *s, const char *place, error *err) {
    remote_file file;
    bool ok = hub_describe(h, path, &file, err) && stage_download(s, &h->web, &file, place, err);
    free(file.url);
    return ok;
}
