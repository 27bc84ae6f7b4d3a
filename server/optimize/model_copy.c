#include "server/optimize/model_copy.h"

#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "config/model_folder.h"
#include "graph/external_data.h"

#define GRAPH_NAME "model.onnx"
/* Of graphs and weights, which the new graph replaces. */
#define WEIGHT_ENDINGS                                                                             \
    ".onnx .ort .onnx_data .onnx.data .pb .bin .safetensors .pt .pth .ckpt .h5 .msgpack .ot "      \
    ".gguf .tflite .plan .engine"

/* Of those in a folder that inferd itself does not read. */
enum { MOST_FILES = 100 };

typedef struct copier {
    const model *model;
    const char *to;
    model_copy *out;
    pair_list graph_files; /* the keys are the paths of the graph and of its weights */
    error failure;
} copier;

static void copy(copier *c, const char *path, const char *place) {
    char *target = path_join(c->to, place);
    error err;
    if (c->failure.kind == ERR_NONE && path_is_file(path) && !path_is_file(target) &&
        !snapshot_copy_file(path, target, &err))
        c->failure = err;
    free(target);
}

static void copy_from(copier *c, const char *folder, bytes name) {
    char *place = xstrndup(name.data, name.size), *path = path_join(folder, place);
    copy(c, path, place);
    free(path);
    free(place);
}

/* NULL unless it lies in the model's folder. */
static const char *place_of(const copier *c, const char *path) {
    const char *folder = c->model->source.folder;
    size_t size = folder ? strlen(folder) : 0;
    return folder && strncmp(path, folder, size) == 0 && path[size] == '/' ? path + size + 1 : NULL;
}

static void copy_text_file(const char *path, const char *name, void *context) {
    const char *place = place_of(context, path);
    copy(context, path, place ? place : name);
}

static void copy_what_is_read(copier *c) {
    const model_source *source = &c->model->source;
    const port_list *outputs = &c->model->info.settings.triton.outputs;
    char *folder = source->folder ? xstrdup(source->folder) : model_folder_around(source->file);
    const char *names = model_folder_file_names;
    for (bytes name; take_word(&names, " ", &name);)
        copy_from(c, folder, name);
    for (size_t i = 0; i < outputs->count; i++)
        if (outputs->items[i].label_file && path_stays_inside(outputs->items[i].label_file))
            copy_from(c, folder, bytes_of(outputs->items[i].label_file));
    text_folder_visit(source->file, source->folder, copy_text_file, c);

    /* A file that is named by its own path is served without it. */
    char *triton = path_join(folder, "config.pbtxt");
    if (source->folder)
        copy(c, triton, path_name(triton));
    else if (path_is_file(triton))
        pairs_suggest(&c->out->left_out, path_name(triton), "");
    free(triton);
    free(folder);
}

static bool holds_weights(const char *name) {
    const char *endings = WEIGHT_ENDINGS;
    size_t size = strlen(name);
    for (bytes ending; take_word(&endings, " ", &ending);)
        if (size >= ending.size &&
            strncasecmp(name + size - ending.size, ending.data, ending.size) == 0)
            return true;
    return false;
}

static void copy_entry(copier *c, const char *path, bool is_crowded) {
    const char *place = place_of(c, path);
    char *target = path_join(c->to, place);
    bool is_settled = access(target, F_OK) == 0 || pairs_find(&c->graph_files, bytes_of(path));
    free(target);
    if (is_settled) return;
    struct stat file;
    if (!is_crowded && stat(path, &file) == 0 && S_ISREG(file.st_mode) && !holds_weights(path) &&
        (size_t)file.st_size <= LARGEST_TEXT_FILE && access(path, R_OK) == 0)
        copy(c, path, place);
    else
        pairs_suggest(&c->out->left_out, place, "");
}

static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

static void copy_files_in(copier *c, const char *folder) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_visible, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = path_join(folder, entries[i]->d_name);
        copy_entry(c, path, count > MOST_FILES);
        free(path);
        free(entries[i]);
    }
    free((void *)entries);
}

static void list_graph_files(copier *c) {
    const char *graph = c->model->source.file;
    char *folder = path_folder(graph);
    external_files weights;
    external_files_find(graph, &weights, &(error){0});
    pairs_suggest(&c->graph_files, graph, "");
    for (size_t i = 0; i < weights.count; i++) {
        char *path = path_join(folder, weights.names[i]);
        pairs_suggest(&c->graph_files, path, "");
        free(path);
    }
    external_files_free(&weights);
    free(folder);
}

/* Those of each folder on the way to the graph. */
static void copy_other_files(copier *c) {
    char *folder = xstrdup(c->model->source.file);
    list_graph_files(c);
    while (place_of(c, folder)) {
        *strrchr(folder, '/') = '\0';
        copy_files_in(c, folder);
    }
    free(folder);
}

static char *place_graph(const copier *c) {
    const char *place = place_of(c, c->model->source.file);
    if (!place) return path_join(c->to, GRAPH_NAME);
    if (c->model->info.settings.file_name) return path_join(c->to, place);
    return xasprintf("%s/%.*s" GRAPH_NAME, c->to, (int)(path_name(place) - place), place);
}

bool model_copy_make(const model *m, const char *folder, model_copy *out, error *err) {
    copier c = {.model = m, .to = folder, .out = out};
    *out = (model_copy){.graph = place_graph(&c)};
    if (!path_make_parents(out->graph, err)) return false;
    copy_what_is_read(&c);
    copy_other_files(&c);
    pairs_free(&c.graph_files);
    *err = c.failure;
    return err->kind == ERR_NONE;
}

void model_copy_free(model_copy *c) {
    free(c->graph);
    pairs_free(&c->left_out);
}
