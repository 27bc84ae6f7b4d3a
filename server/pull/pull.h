/* Fetches models into the repository. A `reference` is a name in the catalogue, or
 * hf:OWNER/REPO[@REVISION][:FILE]. The caller frees every string that is returned. */
#pragma once

#include "config/options.h"

/* The catalogue's background remover for those who name none. */
#define PULL_DEFAULT_REMOVER "isnet-general-use"

/* Likewise, its reader of text. */
#define PULL_DEFAULT_READER "pp-ocrv6"

/* --repository, or its default. The folder may not exist yet. */
char *pull_repository(const options *o);

/* The model's folder if it has been pulled, else NULL. It never uses the network. */
char *pull_find(const options *o, const char *reference);

/* The model's folder, after pulling it if it is not there. It blocks, and reports on standard error
 * only. Call it from a command, outside any callback: it turns the loop to notice SIGINT and
 * SIGTERM, which give ERR_CANCELLED. A name that the catalogue lacks is ERR_NOT_FOUND, and a source
 * that cannot be reached is ERR_UNAVAILABLE. */
char *pull_model(const options *o, const char *reference, error *err);
