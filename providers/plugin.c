#include "providers/plugin.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/file.h"
#include "providers/backend.h"

static const plugin *registered;
static const OrtEpDevice *opened;

/* --plugin-path, the runtime's folder, and the folder that pip would have installed both into. */
static char *list_folders(const backend *b) {
    static const char wheel[] = "/onnxruntime/capi";
    char *real = realpath(b->config->runtime, NULL), *folder = path_folder(real ? real : ".");
    const char *inside = strstr(folder, wheel);
    char *list = xasprintf("%s:%s:%.*s", b->config->plugin_path, real ? folder : "",
                           inside ? (int)(inside - folder) : 0, folder);
    free(folder);
    free(real);
    return list;
}

/* The caller frees the path. */
static char *find_file(const plugin *p, const backend *b, buffer *looked) {
    char *list = list_folders(b), *path = NULL;
    for (char *rest = list, *folder; !path && (folder = strsep(&rest, ":"));) {
        if (!*folder) continue;
        buffer_printf(looked, "%s%s", looked->size > 0 ? ", " : "", folder);
        char *plain = path_join(folder, p->file);
        char *packaged = xasprintf("%s/onnxruntime_ep_%s/%s", folder, p->name, p->file);
        path = realpath(path_is_file(plain) ? plain : packaged, NULL);
        free(plain);
        free(packaged);
    }
    free(list);
    return path;
}

bool plugin_probe_file(const plugin *p, const backend *b, report *r) {
    buffer looked = {0};
    char *path = find_file(p, b, &looked);
    if (path) {
        report_ok("plugin", "%s", path);
    } else {
        char *text = xasprintf("%s was not found", p->file);
        char *cure = xasprintf("run 'inferd get-runtime %s', or install the package "
                               "onnxruntime-ep-%s and name its folder with --plugin-path",
                               p->name, p->name);
        report_problem(
            r, (finding){
                   .topic = "plugin", .text = text, .looked = buffer_text(&looked), .cure = cure});
        free(text);
        free(cure);
    }
    bool found = path;
    buffer_free(&looked);
    free(path);
    return found;
}

static bool register_plugin(const plugin *p, const backend *b, error *err) {
    buffer looked = {0};
    char *path = find_file(p, b, &looked);
    report_step("loading %s", p->file);
    bool ok =
        path ? ort_ok(ort->RegisterExecutionProviderLibrary(b->runtime.env, p->name, path), err)
             : error_set(err, ERR_INTERNAL, "%s was not found", p->file);
    if (ok) registered = p;
    buffer_free(&looked);
    free(path);
    return ok;
}

bool plugin_probe_load(const plugin *p, backend *b, report *r) {
    error err;
    return probe_start_runtime(b, r) &&
           (register_plugin(p, b, &err) ||
            report_problem(
                r, (finding){.topic = "plugin",
                             .text = err.text,
                             .cure = "if it needs a newer ONNX Runtime, name one with --runtime"}));
}

const OrtEpDevice *plugin_device(const plugin *p, const backend *b, size_t ordinal) {
    const OrtEpDevice *const *devices;
    size_t count;
    error ignored;
    if (!ort_ok(ort->GetEpDevices(b->runtime.env, &devices, &count), &ignored)) return NULL;
    for (size_t i = 0; i < count; i++)
        if (strcmp(ort->EpDevice_EpName(devices[i]), p->runtime_name) == 0 && ordinal-- == 0)
            return devices[i];
    return NULL;
}

bool plugin_open(const plugin *p, backend *b, error *err) {
    return register_plugin(p, b, err) &&
           ((opened = plugin_device(p, b, b->config->ordinal)) ||
            error_set(err, ERR_INTERNAL, "the plugin no longer lists device %" PRIu64,
                      b->config->ordinal));
}

void plugin_close(backend *b) {
    error ignored;
    if (registered)
        ort_ok(ort->UnregisterExecutionProviderLibrary(b->runtime.env, registered->name), &ignored);
    registered = NULL;
}

bool plugin_attach(const backend *b, OrtSessionOptions *session, pair_list *options, error *err) {
    return ort_ok(ort->SessionOptionsAppendExecutionProvider_V2(
                      session, b->runtime.env, &opened, 1, (const char *const *)options->keys,
                      (const char *const *)options->values, options->count),
                  err);
}

/* The interface has no way to ask, so try. */
bool plugin_still_usable(const backend *b, error *err) {
    return backend_self_test(b, err) || error_within(err, "a fault of the device");
}
