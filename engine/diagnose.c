#include "engine/diagnose.h"

#include "base/file.h"
#include "graph/onnx.h"

/* Each `blame_` function returns true if it found the cause, and wrote it to `err`. */
#define FOUND(err, ...) (error_format(err, ERR_INVALID, __VA_ARGS__), true)

#define EXPORT_IT ", not an ONNX model; export it to ONNX first"

static const struct {
    size_t offset;
    const char *magic, *what;
} impostors[] = {
    {0, "version https://git-lfs", "a Git LFS pointer, not the model; run 'git lfs pull'"},
    {0, "PK\3\4", "a ZIP archive or a PyTorch or Keras checkpoint" EXPORT_IT},
    {0, "\x89HDF", "a Keras HDF5 file" EXPORT_IT},
    {0, "GGUF", "a GGUF file" EXPORT_IT},
    {4, "TFL3", "a TensorFlow Lite file" EXPORT_IT},
    {8, "{\"", "a safetensors file" EXPORT_IT},
    {0, "\x1f\x8b", "a gzip archive, not the model; unpack it first"},
    {0, "{\"", "JSON, not the model; a download may have saved an error reply"},
    {0, "<?xml", "XML, not the model; a download may have saved an error reply"},
};

static bool blame_content(const char *path, buffer *head, error *err) {
    if (head->size == 0) return FOUND(err, "the file is empty; copy or download it again");

    for (size_t i = 0; i < COUNT_OF(impostors); i++)
        if (head->size > impostors[i].offset &&
            bytes_start_with(bytes_after(buffer_view(head), impostors[i].offset),
                             bytes_of(impostors[i].magic)))
            return FOUND(err, "the file is %s", impostors[i].what);

    const char *text = buffer_text(head);
    if (strcasestr(text, "<!doctype html") || strcasestr(text, "<html"))
        return FOUND(err, "the file is an HTML page, not the model; download the raw file, not "
                          "the page that shows it");

    if (head->size < 8 || memcmp(text + 4, "ORTM", 4) != 0) return false;
    if (strcmp(path + strlen(path) - 4, ".ort") != 0)
        return FOUND(err, "the file is in ORT format; give it the extension .ort");
    return strstr(err->text, "verification failed") &&
           FOUND(err, "the file ends early or is damaged; copy or download it again");
}

static bool blame_structure(const char *said, const char *path, error *err) {
    if (!strstr(said, "rotobuf parsing failed")) return false;
    error why;
    onnx_model *model = onnx_read(path, &why);
    bool is_explained = !model && why.kind == ERR_UNSUPPORTED;
    onnx_free(model);
    return FOUND(err, "%s",
                 is_explained ? why.text : "the file is damaged, or is not an ONNX model");
}

/* Finds what stands between `before` and the next of the characters in `stops`. */
static bool excerpt(const char *text, const char *before, const char *stops, bytes *out) {
    const char *at = strstr(text, before);
    if (!at) return false;
    at += strlen(before);
    *out = (bytes){at, strcspn(at, stops)};
    return true;
}

static bool blame_versions(const char *said, const char *runtime, error *err) {
    bytes found, newest, domain;
    if (excerpt(said, "Opset ", " ", &found) && excerpt(said, "till opset ", ".", &newest) &&
        excerpt(said, "support for domain ", " ", &domain))
        return FOUND(err,
                     "opset %.*s is too new: ONNX Runtime %s supports %.*s up to opset %.*s; "
                     "export the model for that, or name a newer library with --runtime",
                     BYTES_ARG(found), runtime, BYTES_ARG(domain), BYTES_ARG(newest));
    if (excerpt(said, "model IR version: ", ",", &found) &&
        excerpt(said, "supported IR version: ", " ", &newest))
        return FOUND(err,
                     "IR version %.*s is too new: ONNX Runtime %s reads up to %.*s; save the "
                     "model with that ir_version, or name a newer library with --runtime",
                     BYTES_ARG(found), runtime, BYTES_ARG(newest));
    return false;
}

static bool blame_operator(const char *said, const char *runtime, error *err) {
    bytes name;
    bool unknown =
        (strstr(said, "not a registered") && excerpt(said, "Fatal error: ", "(", &name)) ||
        excerpt(said, "No Op registered for ", " ", &name);
    return unknown && FOUND(err,
                            "operator %.*s is unknown to ONNX Runtime %s; name its library "
                            "with --op-library, or export the model with standard operators only",
                            BYTES_ARG(name), runtime);
}

static bool blame_weights(const char *said, error *err) {
    bytes path;
    if (!excerpt(said, "No such file or directory [", "]", &path) &&
        !(strstr(said, "does not exist") && excerpt(said, "\"", "\"", &path)))
        return false;
    const char *slash = memrchr(path.data, '/', path.size);
    bytes name = slash ? bytes_after(path, (size_t)(slash + 1 - path.data)) : path;
    return FOUND(err, "its weights file %.*s is missing; put it beside the model file",
                 BYTES_ARG(name));
}

bool diagnose_load(const char *path, const char *runtime_version, error *err) {
    const error said = *err;
    buffer head = {0};
    bool found = !file_read(path, KIB, &head, err) ||
                 blame_versions(said.text, runtime_version, err) ||
                 blame_operator(said.text, runtime_version, err) || blame_weights(said.text, err) ||
                 blame_content(path, &head, err) || blame_structure(said.text, path, err);
    buffer_free(&head);
    return found;
}
