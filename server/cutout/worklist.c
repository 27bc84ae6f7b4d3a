#include "server/cutout/worklist.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

#include "base/file.h"

typedef struct identity {
    dev_t device;
    ino_t inode;
    bool is_input; /* else it only looks like an earlier result, in a folder that was given */
} identity;

typedef struct builder {
    const worklist_order *order;
    worklist *list;
    void *seen; /* a tree of identities */
} builder;

static int compare_identities(const void *a, const void *b) {
    const identity *x = a, *y = b;
    if (x->device != y->device) return x->device < y->device ? -1 : 1;
    return (x->inode > y->inode) - (x->inode < y->inode);
}

static void remember(builder *b, const struct stat *file, bool is_input) {
    identity *added = xmalloc(sizeof *added);
    *added = (identity){file->st_dev, file->st_ino, is_input};
    identity **kept = (identity **)tsearch(added, &b->seen, compare_identities);
    if (kept) (*kept)->is_input |= is_input;
    if (!kept || *kept != added) free(added);
}

static const identity *recall(const builder *b, const struct stat *file) {
    identity **found = (identity **)tfind(&(identity){file->st_dev, file->st_ino, false}, &b->seen,
                                          compare_identities);
    return found ? *found : NULL;
}

static const char *extension_among(const char *path, const char *extensions) {
    const char *dot = strrchr(path_name(path), '.');
    for (size_t size; dot && *extensions; extensions += size + (extensions[size] == ' ')) {
        size = strcspn(extensions, " ");
        if (strlen(dot + 1) == size && strncasecmp(dot + 1, extensions, size) == 0) return dot + 1;
    }
    return NULL;
}

const char *worklist_file_extension(const char *output) {
    return output && !path_is_folder(output) ? extension_among(output, "png webp jpg jpeg") : NULL;
}

static size_t stem_size(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot && dot != path_name(path) ? (size_t)(dot - path) : strlen(path);
}

static bool looks_like_result(const char *name) {
    const char *mark = strstr(name, "_nbg"), *end = name + stem_size(name);
    return mark && ((end - mark >= 4 && strncmp(end - 4, "_nbg", 4) == 0) ||
                    (end - mark >= 12 && strncmp(end - 12, "_nbg_cropped", 12) == 0));
}

/* For now `output` is the input's path as it would be in the output folder. */
static work_item *add(builder *b, const char *input, const char *relative) {
    worklist *w = b->list;
    if ((w->count & (w->count - 1)) == 0)
        w->items = xrealloc(w->items, MAX(2 * w->count, 1), sizeof *w->items);
    w->items[w->count] = (work_item){
        .input = xstrdup(input),
        .output = b->order->output ? path_join(b->order->output, relative) : xstrdup(input)};
    return &w->items[w->count++];
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void visit(builder *b, FTS *walk, FTSENT *entry, size_t skip) {
    static const char photos[] = "jpg jpeg jpe jfif png webp bmp gif tif tiff heic heif avif";
    const char *relative = entry->fts_path + MIN(skip, entry->fts_pathlen);
    relative += strspn(relative, "/");
    if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
        fts_set(walk, entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
        add(b, entry->fts_path, relative)->refusal =
            xasprintf("cannot read it: %s", strerror(entry->fts_errno));
    } else if (entry->fts_info == FTS_F && extension_among(entry->fts_name, photos)) {
        bool is_input = !looks_like_result(entry->fts_name);
        remember(b, entry->fts_statp, is_input);
        if (is_input) add(b, entry->fts_path, relative);
    }
}

/* A lone folder's tree is mirrored in the output folder. Several each get a folder there. */
static void add_folder(builder *b, const char *path) {
    size_t size = strlen(path);
    while (size > 1 && path[size - 1] == '/')
        size--;
    char *root = xstrndup(path, size);
    const char *name = path_name(root);
    bool keeps_name = b->order->input_count > 1 && name[strspn(name, ".")] != '\0';
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        visit(b, walk, entry, keeps_name ? (size_t)(name - root) : size);
    if (walk) fts_close(walk);
    free(root);
}

static void add_input(builder *b, const char *path) {
    struct stat file;
    if (strcmp(path, STANDARD_STREAM) == 0) {
        add(b, path, "stdin");
    } else if (stat(path, &file) != 0) {
        char *refusal = xasprintf("cannot read it: %m");
        add(b, path, path_name(path))->refusal = refusal;
    } else if (S_ISDIR(file.st_mode)) {
        add_folder(b, path);
    } else {
        remember(b, &file, true);
        add(b, path, path_name(path));
    }
}

static int compare_stems(const work_item *a, const work_item *b) {
    size_t x = stem_size(a->output), y = stem_size(b->output);
    int order = strncasecmp(a->output, b->output, MIN(x, y));
    return order ? order : (x > y) - (x < y);
}

static int by_stem(const void *a, const void *b) {
    int order = compare_stems(a, b);
    return order ? order : strcmp(((const work_item *)a)->input, ((const work_item *)b)->input);
}

static int compare_texts(const void *a, const void *b) {
    return strcasecmp(a, b);
}

static void forget(void *item) {
    (void)item;
}

/* a.jpg and a.png become a_jpg_nbg.png and a_png_nbg.png. What still collides gets a number. Case
 * is ignored, as the disk may ignore it. */
static void name_outputs(worklist *w, const char *suffix) {
    void *taken = NULL;
    bool follows_twin = false;
    qsort(w->items, w->count, sizeof *w->items, by_stem);
    for (work_item *item = w->items, *end = item + w->count; item < end; item++) {
        bool precedes_twin = item + 1 < end && compare_stems(item, item + 1) == 0;
        char *base = item->output, *dot = base + stem_size(base);
        if (*dot) *dot = follows_twin || precedes_twin ? '_' : '\0';
        follows_twin = precedes_twin;

        item->output = xasprintf("%s%s", base, suffix);
        for (int n = 2; tfind(item->output, &taken, compare_texts); n++) {
            free(item->output);
            item->output = xasprintf("%s_%d%s", base, n, suffix);
        }
        tsearch(item->output, &taken, compare_texts);
        free(base);
    }
    tdestroy(taken, forget);
}

/* A result counts as finished unless its photo has changed since. */
static void check_output(const builder *b, work_item *item, bool redo) {
    struct stat input, output;
    if (item->refusal || stat(item->output, &output) != 0) return;
    const identity *known = recall(b, &output);
    bool current =
        output.st_size > 0 && stat(item->input, &input) == 0 && output.st_mtime >= input.st_mtime;
    if (current && !redo)
        item->finished = true;
    else if (known && known->is_input)
        item->refusal = xasprintf("its result would overwrite %s, which is an input", item->output);
    else if (known && !redo && output.st_size > 0)
        item->refusal = xasprintf(
            "%s is older than it, so may be no result of it; remove that, or use --overwrite",
            item->output);
}

static bool names_stdin(const worklist_order *order) {
    for (size_t i = 0; i < order->input_count; i++)
        if (strcmp(order->inputs[i], STANDARD_STREAM) == 0) return true;
    return false;
}

bool worklist_make(const worklist_order *order, worklist *out, error *err) {
    builder b = {.order = order, .list = out};
    const char *output = order->output || !names_stdin(order) ? order->output : STANDARD_STREAM;
    bool to_stdout = output && strcmp(output, STANDARD_STREAM) == 0,
         to_one = to_stdout || worklist_file_extension(output);
    *out = (worklist){0};
    if (to_one && (order->input_count > 1 || path_is_folder(order->inputs[0])))
        return error_set(err, ERR_INVALID, "%s can take only one photo; name a folder with -o",
                         to_stdout ? "standard output" : output);

    for (size_t i = 0; i < order->input_count; i++)
        add_input(&b, order->inputs[i]);
    if (to_one) {
        free(out->items->output);
        out->items->output = xstrdup(output);
    } else if (out->count > 0) {
        name_outputs(out, order->suffix);
    }
    for (size_t i = 0; !to_stdout && i < out->count; i++)
        check_output(&b, &out->items[i], to_one || order->overwrite);
    tdestroy(b.seen, free);
    return true;
}

void worklist_free(worklist *w) {
    for (size_t i = 0; i < w->count; i++) {
        free(w->items[i].input);
        free(w->items[i].output);
        free(w->items[i].refusal);
    }
    free(w->items);
}
