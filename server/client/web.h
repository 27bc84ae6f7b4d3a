/* Fetches a URL through redirects and passing failures. It blocks. */
#pragma once

#include "server/client/transfer.h"

typedef struct web {
    http_client *client;
    /* The token is sent to the origin of `home`, and nowhere else. Both are borrowed, or NULL. */
    const char *home, *token;
} web;

/* Each try resumes where the last one ended. `out` describes the last answer, on failure too. */
bool web_get(const web *w, const char *url, sink *body, answer *out, error *err);
/* Stops at a redirect that describes the file. The ETag of another origin is left out, since a
 * file store's may look like a SHA-256 without being one. */
bool web_head(const web *w, const char *url, answer *out, error *err);
