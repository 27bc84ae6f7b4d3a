/* Serves the page and the API's description from the files that are built in. */
#include "embedded/page_files.h"
#include "server/api/handlers.h"

/* Trusted Types make it an error to parse a string as HTML, so a name can only ever be text. */
#define POLICY                                                                                     \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "              \
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "            \
    "require-trusted-types-for 'script'"

#define ROW(name, symbol) {name, symbol, &symbol##_size},
static const struct {
    const char *name, *data;
    const size_t *size;
} files[] = {PAGE_FILES(ROW)};

static const char *media_type(const char *name) {
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".json", JSON_TYPE},
        {".svg", "image/svg+xml"},
        {".jpg", "image/jpeg"},
    };
    const char *extension = strrchr(name, '.');
    for (size_t i = 0; extension && i < COUNT_OF(types); i++)
        if (strcmp(extension, types[i][0]) == 0) return types[i][1];
    return "application/octet-stream";
}

static void send_file(call *c, const char *name) {
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(files[i].name, name) != 0) continue;
        c->reply.content_type = media_type(name);
        reply_add_header(&c->reply, "Content-Security-Policy", POLICY);
        reply_add_header(&c->reply, "X-Content-Type-Options", "nosniff");
        /* After an upgrade, a browser must not mix old modules with new ones. */
        reply_add_header(&c->reply, "Cache-Control", "no-cache");
        reply_lend(&c->reply, (bytes){files[i].data, *files[i].size});
        call_reply(c);
        return;
    }
    call_fail(c, &(error){ERR_NOT_FOUND, "the page has no such file; the page itself is at /"});
}

void handle_page(call *c) {
    send_file(c, "index.html");
}

void handle_page_file(call *c) {
    send_file(c, strrchr(exchange_path(c->exchange), '/') + 1);
}

void handle_openapi(call *c) {
    send_file(c, "openapi.json");
}
