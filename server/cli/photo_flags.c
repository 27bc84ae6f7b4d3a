#include "server/cli/photo_flags.h"

#include "server/cli/naming.h"

/* NULL unless it is given, or for a switch, unless it is changed. */
static const char *value_of(const options *o, const setting *flag) {
    const void *field = (const char *)o + flag->at;
    if (flag->type != SETTING_SWITCH) return *(char *const *)field;
    const char *value = *(const bool *)field ? "true" : "false";
    return strcmp(value, flag->fallback ? flag->fallback : "false") == 0 ? NULL : value;
}

static bool take_format_from_name(const char *output, image_task task, bool is_given,
                                  photo_options *o, error *err) {
    const char *extension = naming_file_extension(output);
    if (!extension) return true;
    result_format format = naming_format_of(extension);
    if (photo_result_is_json(task, o))
        return error_set(err, ERR_INVALID, "cannot write %s: the results are lines of JSON",
                         output);
    if (format == FORMAT_JSON)
        return error_set(err, ERR_INVALID,
                         "cannot write %s: the formats are PNG, WebP and JPEG; end a folder's name "
                         "with /",
                         output);
    if (is_given && format != o->format)
        return error_set(err, ERR_INVALID, "the name %s contradicts --format", output);
    o->format = format;
    /* The tasks that take `quality` are those that have a choice. */
    return format == FORMAT_PNG || photo_option_has_effect("quality", task, o) ||
           error_set(err, ERR_INVALID, "cannot write %s: the result of %s is always a PNG", output,
                     image_task_names[task]);
}

bool photo_flags_read(const options *o, image_task task, pair_list *given, photo_options *out,
                      error *err) {
    pair_list all = {0};
    for (const setting *flag = option_table; flag->name; flag++)
        if (photo_option_exists(bytes_of(flag->name)) && value_of(o, flag))
            pairs_suggest(&all, flag->name, value_of(o, flag));

    bool ok = photo_options_read(&all, task, out, err) &&
              take_format_from_name(o->files.output, task, o->files.format, out, err);
    for (size_t i = 0; ok && i < all.count; i++) {
        if (!photo_option_has_effect(all.keys[i], task, out))
            log_warning("--%s has no effect here", all.keys[i]);
        else if (strcmp(all.keys[i], "format") != 0) /* which a result's name shows */
            pairs_suggest(given, all.keys[i], all.values[i]);
    }
    pairs_free(&all);
    return ok;
}
