#include "server/cli/worklist.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "server/cli/naming.h"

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
    bool is_photo = naming_is_photo(entry->fts_name);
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
        bool is_input = !naming_is_result(entry->fts_name);
        remember(b, entry->fts_statp, is_input);
        if (is_input) add(b, entry->fts_path, relative);
    }
}

/* A lone folder's tree is mirrored in the output folder. Several each get a folder there. */
static void add_folder(builder *b, const char *path) {
    char *root = path_trimmed(path);
    const char *name = path_name(root);
    bool keeps_name = b->order->input_count > 1 && name[strspn(name, ".")] != '\0';
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        visit(b, walk, entry, keeps_name ? (size_t)(name - root) : strlen(root));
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
         to_one = to_stdout || naming_file_extension(output);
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
        out->count = naming_name_outputs(out->items, out->count, order->suffix);
    }
    for (size_t i = 0; !to_stdout && i < out->count; i++)
        check_output(&b, &out->items[i], to_one || order->overwrite);
    tdestroy(b.seen, free);
    return true;
}

void worklist_free(worklist *w) {
    for (size_t i = 0; i < w->count; i++)
        work_item_free(&w->items[i]);
    free(w->items);
}
