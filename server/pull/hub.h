/* One revision of a repository on Hugging Face, or on the hub that HF_ENDPOINT names. */
#pragma once

#include <jansson.h>

#include "server/pull/hub_environment.h"
#include "server/pull/reference.h"
#include "server/pull/stage.h"

typedef struct hub {
    const hub_reference *reference;
    hub_environment environment;
    web web; /* carries the token */
    json_t *listing;
    const char *commit;  /* all files are taken from it, so that they match */
    const char *licence; /* NULL if the repository states none */
} hub;

/* Fetches the list of files. Close `h` whether this succeeds or not. */
bool hub_open(hub *h, http_client *c, const hub_reference *reference, error *err);
void hub_close(hub *h);

bool hub_has(const hub *h, const char *path);
/* The path of the file `name` beside `model`, or else at the top. The caller frees it. NULL if
 * there is neither. */
char *hub_find_near(const hub *h, const char *model, const char *name);
/* The path of the model that the reference means. It lasts as long as `h`. */
const char *hub_choose_model(const hub *h, error *err);
/* Asks for a file's size and SHA-256. Free `out->url` whether this succeeds or not. */
bool hub_describe(const hub *h, const char *path, remote_file *out, error *err);
bool hub_download(const hub *h, const char *path, stage *s, const char *place, error *err);
