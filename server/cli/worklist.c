#include "server/cli/worklist.h"

#include <errno.h>
#include <fts.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "server/cli/naming.h"
#include "server/cli/provenance.h"

typedef struct identity {
    dev_t device;
    ino_t inode;
    bool is_input; /* else it is, or looks like, an earlier result in a folder that was given */
} identity;

typedef struct builder {
    const worklist_order *order;
    worklist *list;
    void *seen;         /* a tree of identities */
    bool takes_results; /* those of other tasks, from a folder that has no photos */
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

static identity *recall(const builder *b, const char *path) {
    struct stat file;
    if (is_standard_stream(path) || stat(path, &file) != 0) return NULL;
    identity **found = (identity **)tfind(&(identity){file.st_dev, file.st_ino, false}, &b->seen,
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

/* The task whose result it is, or TASK_AUTO for a photo. */
static image_task find_maker(const FTSENT *entry) {
    provenance made;
    if (naming_is_cutout(entry->fts_name)) return TASK_CUTOUT;
    switch (provenance_read(entry->fts_path, &made)) {
        case ORIGIN_RECORDED: return made.task;
        case ORIGIN_UNRECORDED:
            return naming_is_copy_of_cutout(entry->fts_name) ? TASK_CUTOUT : TASK_AUTO;
        default: return TASK_AUTO;
    }
}

static void visit_file(builder *b, const FTSENT *entry, const char *relative) {
    image_task maker = find_maker(entry);
    bool is_input = maker == TASK_AUTO || (b->takes_results && maker != b->order->task);
    remember(b, entry->fts_statp, is_input);
    if (is_input)
        add(b, entry->fts_path, relative);
    else if (!b->takes_results && !strstr(entry->fts_name, "_nbg") &&
             !strstr(entry->fts_name, image_task_names[maker]))
        log_warning("%s is a result of inferd's under another name, and no photo", entry->fts_path);
}

static void visit(builder *b, FTS *walk, FTSENT *entry, size_t skip) {
    bool is_photo = naming_is_photo(entry->fts_name);
    const char *relative = entry->fts_path + MIN(skip, entry->fts_pathlen);
    relative += strspn(relative, "/");
    if (entry->fts_level > 0 && naming_is_systems_own(entry->fts_name)) {
        fts_set(walk, entry, FTS_SKIP);
    } else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
        add(b, entry->fts_path, relative)->refusal =
            xasprintf("cannot read it: %s", strerror(entry->fts_errno));
    } else if (is_photo && (entry->fts_info == FTS_SLNONE || entry->fts_info == FTS_NS)) {
        add_file(b, entry->fts_path, relative);
    } else if (is_photo && entry->fts_info == FTS_F) {
        visit_file(b, entry, relative);
    }
}

/* A lone folder's tree is mirrored in the output folder. Several each get a folder there.
 * Returns whether it had anything to add. */
static bool add_folder(builder *b, const char *path, bool takes_results) {
    size_t before = b->list->count;
    b->takes_results = takes_results;
    char *root = path_trimmed(path);
    const char *name = path_name(root);
    bool keeps_name = b->order->input_count > 1 && name[strspn(name, ".")] != '\0';
    FTS *walk = fts_open((char *[]){root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; walk && (entry = fts_read(walk));)
        visit(b, walk, entry, keeps_name ? (size_t)(name - root) : strlen(root));
    if (walk) fts_close(walk);
    free(root);
    return b->list->count > before;
}

static void add_input(builder *b, const char *path) {
    if (is_standard_stream(path))
        add_file(b, path, "stdin");
    else if (!path_is_folder(path))
        add_file(b, path, path_name(path));
    else if (!add_folder(b, path, false))
        add_folder(b, path, true);
}

/* A shell's * names the results of the last run along with their photos. */
static void drop_earlier_results(builder *b) {
    worklist *w = b->list;
    provenance made;
    bool any = false;
    for (size_t i = 0; i < w->count; i++) {
        const char *path = w->items[i].output;
        identity *known = recall(b, path);
        if (!known || !known->is_input || known == recall(b, w->items[i].input)) continue;
        file_origin origin = provenance_read(path, &made);
        if (origin == ORIGIN_RECORDED ||
            (origin == ORIGIN_UNRECORDED && naming_is_cutout(path_name(path)))) {
            known->is_input = false;
            any = true;
        }
    }
    if (!any) return;
    size_t kept = 0;
    for (size_t i = 0; i < w->count; i++) {
        const identity *known = recall(b, w->items[i].input);
        if (known && !known->is_input)
            work_item_free(&w->items[i]);
        else
            w->items[kept++] = w->items[i];
    }
    w->count = kept;
}

static void protect_photos(const builder *b, work_item *item) {
    provenance made;
    const identity *known = item->refusal ? NULL : recall(b, item->output);
    if (known && known->is_input)
        item->refusal = xasprintf("its result would overwrite %s, which is an input", item->output);
    else if (known && !b->order->overwrite &&
             provenance_read(item->output, &made) == ORIGIN_FOREIGN)
        item->refusal = xasprintf("%s was written by another program, so may be a photo or "
                                  "retouched; move that, or use --overwrite",
                                  item->output);
}

static void place_results(builder *b, const char *one_file) {
    worklist *w = b->list;
    if (one_file) {
        free(w->items->output);
        w->items->output = xstrdup(one_file);
    } else {
        w->count = naming_name_outputs(w->items, w->count, b->order->suffix);
        drop_earlier_results(b);
    }
    for (size_t i = 0; i < w->count; i++)
        protect_photos(b, &w->items[i]);
}

static bool names_stdin(const worklist_order *order) {
    for (size_t i = 0; i < order->input_count; i++)
        if (is_standard_stream(order->inputs[i])) return true;
    return false;
}

bool worklist_make(const worklist_order *order, worklist *out, error *err) {
    builder b = {.order = order, .list = out};
    const char *output = order->output || !names_stdin(order) ? order->output : STANDARD_STREAM;
    bool to_stdout = order->suffix && output && is_standard_stream(output),
         to_one = to_stdout || naming_file_extension(output);
    *out = (worklist){.may_keep = !to_one && !order->overwrite};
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
    if (out->count > 0 && order->suffix) place_results(&b, to_one ? output : NULL);
    tdestroy(b.seen, free);
    return true;
}

void worklist_free(worklist *w) {
    for (size_t i = 0; i < w->count; i++)
        work_item_free(&w->items[i]);
    free(w->items);
}
