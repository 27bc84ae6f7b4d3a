#include "config/model_folder.h"

#include <stdlib.h>

#include "base/file.h"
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

bool model_folder_read_settings(const char *folder, const options *defaults, model_settings *out,
                                error *err) {
    model_settings_init(out, defaults);
    if (!folder) return true;

    char *pbtxt = path_join(folder, TRITON_FILE), *json = path_join(folder, OWN_FILE);
    bool ok = (triton_read(pbtxt, defaults, out, err) || err->kind == ERR_NOT_FOUND) &&
              (model_settings_check(out, err) || error_within(err, "%s", pbtxt)) &&
              (model_settings_read_json(json, out, err) || err->kind == ERR_NOT_FOUND) &&
              (model_settings_check(out, err) || error_within(err, "%s", json));
    free(pbtxt);
    free(json);
    return ok;
}

static bool read_names(const char *folder, const char *name, bool verbatim, line_list *out,
                       error *err) {
    char *path = path_join(folder, name);
    bool ok = verbatim ? text_file_read_lines(path, out, err) : label_file_read(path, out, err);
    free(path);
    return ok;
}

/* A port's labels are the file's lines whatever they hold, as in Triton. */
static bool read_labels(const char *folder, model_settings *s, error *err) {
    const port_list *outputs = &s->triton.outputs;
    const char *usual = "labels.txt";
    for (size_t i = outputs->count; i-- > 0;) {
        triton_port *port = &outputs->items[i];
        if (port->label_file && !read_names(folder, port->label_file, true, &port->labels, err))
            return error_within(err, "config.pbtxt's label_filename");
        if (port->label_file) usual = port->label_file;
    }
    return !folder || read_names(folder, usual, false, &s->labels, err) ||
           err->kind == ERR_NOT_FOUND;
}

bool model_folder_read(const char *folder, const options *defaults, model_settings *out,
                       error *err) {
    if (!model_folder_read_settings(folder, defaults, out, err) || !read_labels(folder, out, err))
        return false;
    if (folder) hub_files_read(folder, &out->hub);
    return true;
}
