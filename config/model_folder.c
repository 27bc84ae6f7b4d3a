#include "config/model_folder.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/text.h"
#include "config/label_file.h"
#include "config/triton_read.h"

#define TRITON_FILE "config.pbtxt"
#define OWN_FILE "inferd.json"

bool model_folder_has_settings(const char *folder) {
    char *pbtxt = path_join(folder, TRITON_FILE), *json = path_join(folder, OWN_FILE);
    bool has = path_is_file(pbtxt) || path_is_file(json);
    free(pbtxt);
    free(json);
    return has;
}

static bool read_own_file(const char *folder, model_settings *out, error *err) {
    char *path = path_join(folder, OWN_FILE);
    bool ok = (model_settings_read_json(path, out, err) || err->kind == ERR_NOT_FOUND) &&
              (model_settings_check(out, err) || error_within(err, "%s", path));
    free(path);
    return ok;
}

static char *triton_file_in(const char *folder, const char *chosen) {
    char *path = chosen ? xasprintf("%s/" CONFIGS_FOLDER "/%s.pbtxt", folder, chosen) : NULL;
    if (path && path_is_file(path)) return path;
    free(path);
    return path_join(folder, TRITON_FILE);
}

static bool read_triton_file(const char *folder, const options *defaults, model_settings *out,
                             error *err) {
    char *path = triton_file_in(folder, defaults->model_config_name);
    bool ok = (triton_read(path, defaults, out, err) || err->kind == ERR_NOT_FOUND) &&
              (model_settings_check(out, err) || error_within(err, "%s", path));
    free(path);
    return ok;
}

static bool read_given_config(const char *config, const options *defaults, model_settings *out,
                              error *err) {
    return (triton_read_json(config, defaults, out, err) && model_settings_check(out, err)) ||
           error_within(err, "the config in the request");
}

bool model_folder_read_settings(const char *folder, const char *config, const options *defaults,
                                model_settings *out, error *err) {
    model_settings_init(out, defaults);
    if (!folder) return true;
    return (config ? read_given_config(config, defaults, out, err)
                   : read_triton_file(folder, defaults, out, err)) &&
           read_own_file(folder, out, err);
}

/* Without `file`, they are its lines as they stand. */
static bool read_names(const char *folder, const char *name, label_file *file, line_list *out,
                       error *err) {
    char *path = path_join(folder, name);
    bool ok = file ? label_file_read(path, file, out, err) : text_file_read_lines(path, out, err);
    free(path);
    return ok;
}

/* A port's labels are the file's lines whatever they hold, as in Triton. */
static bool read_labels(const char *folder, model_settings *s, error *err) {
    const port_list *outputs = &s->triton.outputs;
    for (size_t i = 0; i < outputs->count; i++) {
        triton_port *port = &outputs->items[i];
        if (port->label_file && !read_names(folder, port->label_file, NULL, &port->labels, err))
            return error_within(err, "config.pbtxt's label_filename");
    }
    const triton_port *first = triton_first_labelled(&s->triton);
    const char *usual = first ? first->label_file : "labels.txt";
    return !folder || read_names(folder, usual, &s->label_file, &s->labels, err) ||
           err->kind == ERR_NOT_FOUND;
}

bool model_folder_read(const char *folder, const char *config, const options *defaults,
                       model_settings *out, error *err) {
    if (!model_folder_read_settings(folder, config, defaults, out, err) ||
        !read_labels(folder, out, err))
        return false;
    if (folder) hub_files_read(folder, &out->hub);
    return sequence_settings_read_files(&out->triton.sequences, folder, defaults->sequence_bytes,
                                        err);
}

const char model_folder_file_names[] =
    OWN_FILE " labels.txt config.json preprocessor_config.json processor_config.json";

bool model_folder_has_files(const char *folder) {
    const char *names = model_folder_file_names;
    bool has = false;
    for (bytes name; !has && take_word(&names, " ", &name);) {
        char *path = xasprintf("%s/%.*s", folder, BYTES_ARG(name));
        has = path_is_file(path);
        free(path);
    }
    return has;
}

char *model_folder_around(const char *file) {
    char *folder = path_folder(file),
         *real = model_folder_has_files(folder) ? NULL : realpath(folder, NULL);
    const char *name = real ? path_name(real) : "";
    if (strcmp(name, "onnx") == 0 || (*name && !name[strspn(name, "0123456789")])) {
        free(folder);
        folder = path_folder(real);
    }
    free(real);
    return folder;
}

bool model_folder_read_around(const char *file, const options *defaults, model_settings *out,
                              error *err) {
    char *folder = model_folder_around(file);
    model_settings_init(out, defaults);
    bool ok = read_own_file(folder, out, err) && read_labels(folder, out, err);
    if (ok) hub_files_read(folder, &out->hub);
    free(folder);
    return ok;
}
