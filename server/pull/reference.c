#include "server/pull/reference.h"

#include <stdlib.h>

#include "base/file.h"
#include "server/pull/names.h"

#define PREFIX "hf:"
#define USUAL_REVISION "main"

enum { COMMIT_SIZE = 40, SHORT_COMMIT_SIZE = 8 };

bool reference_is_hub(const char *text) {
    return bytes_start_with(bytes_of(text), bytes_of(PREFIX));
}

static char *take_until(const char **text, const char *stops) {
    size_t size = strcspn(*text, stops);
    *text += size;
    return xstrndup(*text - size, size);
}

static bool take_mark(const char **text, char mark) {
    if (**text != mark) return false;
    ++*text;
    return true;
}

static bool is_repo(const char *repo) {
    const char *slash = strchr(repo, '/');
    return slash && name_is_plain((bytes){repo, (size_t)(slash - repo)}) &&
           name_is_plain(bytes_of(slash + 1));
}

bool reference_parse(const char *text, hub_reference *out, error *err) {
    const char *rest = reference_is_hub(text) ? text + strlen(PREFIX) : "";
    out->repo = take_until(&rest, "@:");
    out->revision = take_mark(&rest, '@') ? take_until(&rest, ":") : xstrdup(USUAL_REVISION);
    out->file = take_mark(&rest, ':') ? xstrdup(rest) : NULL;
    if (is_repo(out->repo) && path_stays_inside(out->revision) &&
        (!out->file || path_stays_inside(out->file)))
        return true;
    return error_set(err, ERR_INVALID,
                     "expected hf:OWNER/REPO, then perhaps @REVISION, then perhaps :FILE, as in "
                     "hf:Xenova/modnet@main:onnx/model_fp16.onnx");
}

void reference_free(hub_reference *r) {
    free(r->repo);
    free(r->revision);
    free(r->file);
    *r = (hub_reference){0};
}

/* What sets a file apart: "fp16" for onnx/model_fp16.onnx, "encoder" for encoder.onnx and for
 * encoder/model.onnx, and nothing for onnx/model.onnx. */
static bytes variant_of(const char *path) {
    const char *name = path_name(path);
    bytes stem = {name, path_is_model(name) ? (size_t)(strrchr(name, '.') - name) : strlen(name)};
    if (bytes_start_with(stem, bytes_of("model_"))) return bytes_after(stem, strlen("model_"));
    if (!bytes_are(stem, "model")) return stem;
    bytes folder = {path, name == path ? 0 : (size_t)(name - path - 1)};
    return bytes_are(folder, "onnx") ? bytes_of("") : folder;
}

bool reference_admits(const hub_reference *r, const char *path) {
    if (!r->file) return true;
    if (path_is_model(r->file)) return strcmp(r->file, path) == 0;
    return bytes_equal(variant_of(r->file), variant_of(path));
}

static void put_part(buffer *name, bytes part) {
    if (name->size > 0 && part.size > 0) buffer_putc(name, '-');
    for (size_t i = 0; i < part.size; i++)
        if (part.data[i] == '.' || name_is_plain((bytes){part.data + i, 1}))
            buffer_putc(name, part.data[i]);
        else
            buffer_putc(name, '-');
}

char *reference_model_name(const hub_reference *r, bool with_owner) {
    buffer name = {0};
    put_part(&name, bytes_of(with_owner ? r->repo : path_name(r->repo)));
    if (r->file) put_part(&name, variant_of(r->file));
    bytes revision = bytes_of(r->revision);
    if (strspn(r->revision, "0123456789abcdef") == COMMIT_SIZE) revision.size = SHORT_COMMIT_SIZE;
    if (!bytes_are(revision, USUAL_REVISION)) put_part(&name, revision);
    name.size = MIN(name.size, LONGEST_NAME);
    return buffer_text(&name);
}
