/* What `inferd pull` reads: a reference, the hub's listing, a catalogue, and the names of weights
 * in a model. The input is a folder, as in folder.h, with "reference", "listing", "etag",
 * "catalogue" and "model". Nothing reaches the network.
 *
 * No name that comes out of them can leave its folder, or change the host of a URL. */
#include <stdlib.h>

#include "folder.h"
#include "fuzz.h"
#include "server/pull/catalogue.h"
#include "server/pull/hub.h"
#include "server/pull/names.h"
#include "server/repository/weights.h"

REPLACES(web_get, get_listing);
REPLACES(web_head, get_etag);

static void check_url(const web *w, const char *url) {
    REQUIRE(url_same_origin(url, w->home) && !strstr(url, "/../") && !strpbrk(url, "?# \r\n"));
}

bool get_listing(const web *w, const char *url, sink *body, answer *out, error *err) {
    check_url(w, url);
    *out = (answer){.status = 200};
    return body->store(body->context, 0, folder_find("listing"), err);
}

bool get_etag(const web *w, const char *url, answer *out, error *err) {
    (void)err;
    check_url(w, url);
    *out = (answer){.status = 200};
    bytes etag = folder_find("etag");
    if (etag.data) memcpy(out->etag, etag.data, MIN(etag.size, sizeof out->etag - 1));
    return true;
}

static void check_path(const char *path) {
    char *enclosed = xasprintf("/%s/", path);
    REQUIRE(!strstr(enclosed, "/../") && !strstr(enclosed, "//") && !strpbrk(path, "\\\r\n"));
    free(enclosed);
}

static void check_listing(const hub_reference *reference) {
    hub h;
    remote_file file = {0};
    error err = {0};
    const char *path = hub_open(&h, NULL, reference, &err) ? hub_choose_model(&h, &err) : NULL;
    if (path) {
        check_path(path);
        REQUIRE(hub_has(&h, path) && path_is_model(path) && hub_describe(&h, path, &file, &err));
        REQUIRE(strlen(file.sum.text) % 64 == 0);
    } else {
        REQUIRE(is_explained(&err));
    }
    free(file.url);
    hub_close(&h);
}

static void check_reference(bytes given) {
    char *text = copy_text(given);
    hub_reference reference;
    error err = {0};
    if (reference_parse(text, &reference, &err)) {
        char *name = reference_model_name(&reference, given.size % 2);
        REQUIRE(name_is_plain(bytes_of(name)));
        free(name);
        check_listing(&reference);
    } else {
        REQUIRE(is_explained(&err));
    }
    reference_free(&reference);
    free(text);
}

static void check_catalogue(void) {
    catalogue c;
    error err = {0};
    bool ok = catalogue_read("catalogue", &c, &err);
    REQUIRE(ok || is_explained(&err));
    for (size_t i = 0; ok && i < c.count; i++) {
        check_path(c.entries[i].name);
        REQUIRE(url_is_web(c.entries[i].source) || reference_is_hub(c.entries[i].source));
    }
    catalogue_free(&c);
}

static void check_weights(bytes given) {
    buffer model = copy_padded(given, 0);
    pair_list names = {0};
    weights_find(buffer_view(&model), &names);
    for (size_t i = 0; i < names.count; i++) {
        REQUIRE(memmem(given.data, given.size, names.keys[i], strlen(names.keys[i])));
        if (path_stays_inside(names.keys[i])) check_path(names.keys[i]);
    }
    pairs_free(&names);
    buffer_free(&model);
}

void fuzz_one(bytes input) {
    folder_holds(input);
    bytes reference = folder_find("reference"), model = folder_find("model");
    if (reference.data) check_reference(reference);
    if (model.data) check_weights(model);
    if (folder_find("catalogue").data) check_catalogue();
}
