/* What the environment says of the hub, read as the huggingface_hub library reads it. It blocks on
 * the disk. */
#pragma once

#include "base/error.h"

#define HUB_USUAL_ENDPOINT "https://huggingface.co"

typedef struct hub_environment {
    char *endpoint;   /* with no slash at its end */
    char *token;      /* NULL if there is none */
    char *token_file; /* where `hf auth login` saved it; NULL if it is a variable's */
} hub_environment;

/* Whether HF_HUB_OFFLINE is on. */
bool hub_is_offline(void);

/* Free `out` whether this succeeds or not. */
bool hub_environment_read(hub_environment *out, error *err);
void hub_environment_free(hub_environment *e);
