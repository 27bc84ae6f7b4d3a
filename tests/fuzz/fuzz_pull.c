/* What `inferd pull` reads: a reference, the hub's headers, redirects and listing, a catalogue, and
 * the name of a file of weights. The input is a folder, as in folder.h, with "reference", the
 * answers of network.h, "catalogue" and "weights".
 *
 * No name that comes out of them can leave its folder, and the token goes only to the hub. */
#include <stdlib.h>

#include "folder.h"
#include "fuzz.h"
#include "network.h"
#include "server/client/url_parts.h"
#include "server/pull/catalogue.h"
#include "server/pull/hub.h"
#include "server/pull/names.h"

#define HUB "https://hub.invalid"

static void check_request(const char *url, const char *token) {
    REQUIRE(bytes_start_with(bytes_of(url), bytes_of("https://")));
    if (token) REQUIRE(strncmp(url, HUB, strlen(HUB)) == 0 && strchr("/?#", url[strlen(HUB)]));
}

static void check_path(const char *path) {
    char *enclosed = xasprintf("/%s/", path);
    REQUIRE(!strstr(enclosed, "/../") && !strstr(enclosed, "//") && !strpbrk(path, "\\\r\n"));
    free(enclosed);
}

static void check_hub(const hub_reference *reference) {
    setenv("HF_ENDPOINT", HUB, 1);
    setenv("HF_TOKEN", "token", 1);
    network_start(check_request);
    hub h;
    remote_file file = {0};
    error err = {0};
    http_client *c = http_client_open(&err);
    const char *path = hub_open(&h, c, reference, &err) ? hub_choose_model(&h, &err) : NULL;
    if (path && hub_describe(&h, path, &file, &err)) {
        check_path(path);
        REQUIRE(hub_has(&h, path) && path_is_model(path) && strlen(file.sum.text) % 64 == 0);
        REQUIRE(!strstr(file.url, "/../") && !strpbrk(file.url, "?# \r\n"));
    } else {
        REQUIRE(is_explained(&err));
    }
    free(file.url);
    hub_close(&h);
    http_client_close(c);
}

static void check_reference(bytes given) {
    char *text = copy_text(given);
    hub_reference reference;
    error err = {0};
    if (reference_parse(text, &reference, &err)) {
        char *name = reference_model_name(&reference, given.size % 2);
        REQUIRE(name_is_plain(bytes_of(name)));
        free(name);
        check_hub(&reference);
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
        const catalogue_entry *e = &c.entries[i];
        check_path(e->name);
        REQUIRE(e->source ? url_is_web(e->source) || reference_is_hub(e->source)
                          : e->step_count > 1);
        for (size_t n = 0; n < e->step_count; n++)
            REQUIRE(e->steps[n]->source && (n == 0 || e->steps[n - 1] < e->steps[n]));
    }
    catalogue_free(&c);
}

static void check_weights(bytes given) {
    char *name = copy_text(given);
    if (path_stays_inside(name)) check_path(name);
    free(name);
}

void fuzz_one(bytes input) {
    folder_holds(input);
    bytes reference = folder_find("reference"), weights = folder_find("weights");
    if (reference.data) check_reference(reference);
    if (weights.data) check_weights(weights);
    if (folder_find("catalogue").data) check_catalogue();
}
