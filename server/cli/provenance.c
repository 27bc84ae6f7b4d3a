#include "server/cli/provenance.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "graph/external_data.h"
#include "image/comment.h"
#include "image/decode.h"

static bool parse(bytes comment, provenance *out) {
    char *text = xstrndup(comment.data, comment.size), task[16];
    bool ok = sscanf(text, "inferd %15[a-z] photo=%64[0-9a-f] method=%64[0-9a-f]", task,
                     out->photo.text, out->method.text) == 3;
    free(text);
    out->task = TASK_AUTO;
    for (image_task each = TASK_CUTOUT; ok && each < TASK_COUNT; each++)
        if (strcmp(task, image_task_names[each]) == 0) out->task = each;
    return ok;
}

file_origin provenance_read(const char *path, provenance *out) {
    buffer start = {0};
    bytes comment;
    if (path_is_file(path)) file_read(path, COMMENT_REACH, &start, &(error){0});
    bytes file = buffer_view(&start);
    file_origin origin = comment_find(file, &comment) && parse(comment, out) ? ORIGIN_RECORDED
                         : comment_is_bare_cutout(file)                      ? ORIGIN_UNRECORDED
                         : image_is_recognised(file)                         ? ORIGIN_FOREIGN
                                                                             : ORIGIN_NO_IMAGE;
    buffer_free(&start);
    return origin;
}

bool provenance_is_intact(const char *path) {
    struct stat about;
    buffer file = {0};
    error ignored;
    bool ok = stat(path, &about) == 0 &&
              buffer_try_reserve(&file, (size_t)about.st_size, &ignored) &&
              file_read(path, (size_t)about.st_size, &file, &ignored) &&
              comment_is_intact(buffer_view(&file));
    buffer_free(&file);
    return ok;
}

static bool add_sum(buffer *sums, const char *folder, const char *name, error *err) {
    sha256 sum;
    char *path = path_join(folder, name);
    bool ok = sha256_of_path(path, &sum, err);
    if (ok) buffer_puts(sums, sum.text);
    free(path);
    return ok;
}

bool provenance_sum_model(const char *file, sha256 *out, error *err) {
    char *folder = path_folder(file);
    buffer sums = {0};
    external_files weights;
    bool ok =
        external_files_find(file, &weights, err) && add_sum(&sums, folder, path_name(file), err);
    for (size_t i = 0; ok && i < weights.count; i++)
        ok = add_sum(&sums, folder, weights.names[i], err);
    *out = sha256_of(buffer_view(&sums));
    external_files_free(&weights);
    buffer_free(&sums);
    free(folder);
    return ok;
}

/* The settings are the ones that were concluded, whichever file they came from. */
sha256 provenance_method(const sha256 *model_sum, const model_info *m, const pair_list *flags) {
    buffer text = {0};
    buffer_printf(&text, "%s %s\n", model_sum->text, m->recipe.family ? m->recipe.family : "");
    for (const setting *s = image_table; s->name; s++) {
        const char *value = pairs_find(&m->settings.image.texts, bytes_of(s->name));
        if (value) buffer_printf(&text, "%s: %s\n", s->name, value);
    }
    for (size_t i = 0; i < flags->count; i++)
        buffer_printf(&text, "--%s %s\n", flags->keys[i], flags->values[i]);
    sha256 sum = sha256_of(buffer_view(&text));
    buffer_free(&text);
    return sum;
}

bool provenance_add(buffer *file, const provenance *p, const char *remark, error *err) {
    char text[LONGEST_COMMENT];
    snprintf(text, sizeof text, "inferd %s photo=%s method=%s%s", image_task_names[p->task],
             p->photo.text, p->method.text, remark);
    return comment_add(file, bytes_of(text), err);
}
