#include "server/cutout/worklist.h"

#include <ctype.h>
#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

#define PHOTO_EXTENSIONS "jpg jpeg jpe jfif png webp bmp gif tif tiff heic heif avif"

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

static void add_file(builder *b, const char *path, const char *relative) {
    struct stat file;
    char *refusal = NULL;
    if ((is_standard_stream(path) ? fstat(STDIN_FILENO, &file) : stat(path, &file)) == 0)
        remember(b, &file, true);
    else
        refusal = xasprintf("cannot read it: %m");
    add(b, path, relative)->refusal = refusal;
}

static int by_name(const FTSENT **a, const FTSENT **b) {
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static void visit(builder *b, FTS *walk, FTSENT *entry, size_t skip) {
    bool is_photo = extension_among(entry->fts_name, PHOTO_EXTENSIONS);
    const char *relative = entry->fts_path + MIN(skip, entry->fts_pathlen);
    relative += strspn(relative, "/");
    if (entry->fts_level > 0 && entry->fts_name[0] == '.') {
        fts_set(walk, entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
        add(b, entry->fts_path, relative)->refusal =
            xasprintf("cannot read it: %s", strerror(entry->fts_errno));
    } else if (is_photo && (entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS)) {
        add_file(b, entry->fts_path, relative);
    } else if (is_photo && entry->fts_info == FTS_F) {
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
    if (is_standard_stream(path))
        add_file(b, path, "stdin");
    else if (path_is_folder(path))
        add_folder(b, path);
    else
        add_file(b, path, path_name(path));
}

/* Asks the disk, because another run may be given the twin, and would find this one's result. */
static bool has_twin_beside(const char *path) {
    int stem = (int)stem_size(path);
    const char *own = path + stem + (path[stem] == '.');
    bool found = false;
    for (const char *at = PHOTO_EXTENSIONS; !found && *at; at += strspn(at, " ")) {
        int size = (int)strcspn(at, " ");
        char *twin = xasprintf("%.*s.%.*s", stem, path, size, at), *extension = twin + stem + 1;
        if (strcasecmp(extension, own) != 0 && !(found = path_is_file(twin))) {
            for (char *c = extension; *c; c++)
                *c = (char)toupper((unsigned char)*c);
            found = path_is_file(twin);
        }
        free(twin);
        at += size;
    }
    return found;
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

static void free_item(work_item *item) {
    free(item->input);
    free(item->output);
    free(item->refusal);
}

/* In a sorted list: a photo that was named twice, or both by itself and through its folder. */
static void drop_repeats(worklist *w) {
    size_t kept = 1;
    for (size_t i = 1; i < w->count; i++) {
        if (by_stem(&w->items[kept - 1], &w->items[i]) == 0)
            free_item(&w->items[i]);
        else
            w->items[kept++] = w->items[i];
    }
    w->count = kept;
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
    drop_repeats(w);
    for (work_item *item = w->items, *end = item + w->count; item < end; item++) {
        bool precedes_twin = item + 1 < end && compare_stems(item, item + 1) == 0;
        char *base = item->output, *dot = base + stem_size(base);
        if (*dot) *dot = follows_twin || precedes_twin || has_twin_beside(item->input) ? '_' : '\0';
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

static bool is_older(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec < b.tv_sec : a.tv_nsec < b.tv_nsec;
}

/* A result counts as finished unless its photo has changed since. */
static void check_output(const builder *b, work_item *item, bool redo) {
    struct stat input, output;
    if (item->refusal || stat(item->output, &output) != 0) return;
    const identity *known = recall(b, &output);
    bool current = S_ISREG(output.st_mode) && output.st_size > 0 &&
                   stat(item->input, &input) == 0 && !is_older(output.st_mtim, input.st_mtim);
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
        if (is_standard_stream(order->inputs[i])) return true;
    return false;
}

bool worklist_make(const worklist_order *order, worklist *out, error *err) {
    builder b = {.order = order, .list = out};
    const char *output = order->output || !names_stdin(order) ? order->output : STANDARD_STREAM;
    bool to_stdout = output && is_standard_stream(output),
         to_one = to_stdout || worklist_file_extension(output);
    *out = (worklist){0};
    if (to_one && (order->input_count > 1 || path_is_folder(order->inputs[0])))
        return error_set(err, ERR_INVALID, "%s can take only one photo; name a folder with -o",
                         to_stdout ? "standard output" : output);

    if (to_stdout && isatty(STDOUT_FILENO))
        return error_set(err, ERR_INVALID,
                         "standard output is a terminal; redirect it, or name a file with -o");
    if (names_stdin(order) && isatty(STDIN_FILENO))
        return error_set(err, ERR_INVALID, "standard input is a terminal; redirect a photo to it");

    for (size_t i = 0; i < order->input_count; i++)
        add_input(&b, order->inputs[i]);
    if (out->count > 0 && to_one) {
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
    for (size_t i = 0; i < w->count; i++)
        free_item(&w->items[i]);
    free(w->items);
}
