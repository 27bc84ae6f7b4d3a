#include "server/cli/sample_files.h"

#include <dirent.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "server/cli/naming.h"
#include "server/cli/text_lines.h"
#include "server/cli/worklist.h"

static bool has_ending(const char *name, const char *ending) {
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static void list_files(const char *folder, const char *ending, sample_list *out) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        char *path = path_join(folder, entries[i]->d_name);
        if (has_ending(path, ending) && !naming_is_systems_own(entries[i]->d_name) &&
            path_is_file(path))
            sample_list_add(out, (sample_origin){.name = path});
        else
            free(path);
        free(entries[i]);
    }
    free((void *)entries);
}

static bool list_photos(const char *folder, image_task task, sample_list *out, error *err) {
    worklist photos;
    bool ok = worklist_make(&(worklist_order){.task = task, .inputs = &folder, .input_count = 1},
                            &photos, err);
    for (size_t i = 0; ok && i < photos.count; i++)
        sample_list_add(out, (sample_origin){.name = xstrdup(photos.items[i].input)});
    worklist_free(&photos);
    return ok;
}

/* A line is a query, a tab and a document. Any other stands as a query for the next line, or every
 * other time for the two together, so that some pairs are relevant. Returns whether it was such. */
static bool make_pair(sample_origin *o, const text_lines *lines, size_t n) {
    char *tab = strchr(o->text, '\t');
    const char *next = lines->items[(n + 1) % lines->count].text;
    if (tab) *tab = '\0';
    o->document = tab     ? xstrdup(tab + 1)
                  : n % 2 ? xstrdup(next)
                          : xasprintf("%s %s", next, o->text);
    return !tab;
}

static bool list_lines(const char *file, const model_info *m, sample_list *out, error *err) {
    text_lines lines;
    text_lines_read(&file, 1, &lines);
    size_t unpaired = 0;
    bool ok = lines.count == 0 || lines.items->number > 0 ||
              error_set(err, ERR_INVALID, "%s", lines.items->text);
    for (size_t i = 0; ok && i < lines.count; i++) {
        sample_origin o = {xasprintf("%s:%zu", input_file_title(file), lines.items[i].number),
                           .text = xstrdup(lines.items[i].text)};
        if (m->text.task == TEXT_RERANK) unpaired += make_pair(&o, &lines, i);
        sample_list_add(out, o);
    }
    if (unpaired > 0)
        log_warning("%s has %zu line%s with no tab between a query and a document, for which "
                    "documents are made of other lines",
                    input_file_title(file), unpaired, plural(unpaired));
    text_lines_free(&lines);
    return ok;
}

/* Its keys, quotes and other columns would be calibrated on, and judged by, as part of each text.
 */
static bool check_is_plain(const char *file, const model_info *m, error *err) {
    bool has_fields = has_ending(file, ".csv") || has_ending(file, ".json") ||
                      has_ending(file, ".jsonl") || has_ending(file, ".ndjson") ||
                      (has_ending(file, ".tsv") && m->text.task != TEXT_RERANK);
    return !has_fields ||
           error_set(err, ERR_INVALID,
                     "%s is named as a file of records, and --samples takes each whole line for a "
                     "text; put the texts alone in a .txt file, or pipe them to --samples -",
                     file);
}

static bool list_texts(const char *path, const model_info *m, sample_list *out, error *err) {
    if (!path_is_folder(path)) return check_is_plain(path, m, err) && list_lines(path, m, out, err);
    sample_list files = {0};
    list_files(path, ".txt", &files);
    bool ok = true;
    for (size_t i = 0; ok && i < files.count; i++)
        ok = list_lines(files.items[i].name, m, out, err);
    sample_list_free(&files);
    return ok;
}

static bool fail_none(const char *path, const model_info *m, error *err) {
    const char *wanted = m->text.takes_text
                             ? "a file of texts, one a line, a folder of such .txt files, or "
                         : m->recipe.takes_images ? "a folder of photos, or "
                                                  : "";
    bool lacks_text = m->text.is_meant_for_text && !m->text.takes_text;
    return error_set(err, ERR_INVALID,
                     "found no samples in %s; for model '%s', --samples must name %sa folder of "
                     "infer requests as .json files%s%s%s",
                     path, m->name, wanted,
                     !m->recipe.takes_images && path_is_folder(path) ? ", not in subfolders" : "",
                     lacks_text ? "; it takes no text: " : "",
                     lacks_text ? m->text.cause.text : "");
}

bool sample_files_list(const char *path, const model_info *m, sample_list *out, error *err) {
    bool is_folder = path_is_folder(path);
    if (!is_standard_stream(path) && access(path, R_OK) != 0)
        return error_set(err, ERR_INVALID, "--samples: cannot read %s: %m", path);
    *out = (sample_list){.kind = m->text.takes_text ? SAMPLES_TEXTS : SAMPLES_PHOTOS};
    if (m->text.takes_text ? !list_texts(path, m, out, err)
                           : m->recipe.takes_images && is_folder &&
                                 !list_photos(path, m->settings.image.task, out, err))
        return false;
    if (out->count == 0 && is_folder) {
        out->kind = SAMPLES_REQUESTS;
        list_files(path, ".json", out);
    }
    return out->count > 0 || fail_none(path, m, err);
}
