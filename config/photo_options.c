#include "config/photo_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/text.h"

#define AT(field) offsetof(photo_options, field)
#define FOR(task) (1U << TASK_##task)

enum { CUTOUTS = FOR(CUTOUT) | FOR(MASK), LONGEST_SIDE = 1000000 };

typedef struct photo_option {
    setting setting;
    unsigned tasks;
    /* Whether it counts, given the others. NULL if it always does. */
    bool (*applies)(const photo_options *o);
    /* NULL if the setting's type says how. */
    bool (*parse)(const char *text, photo_options *out, error *err);
} photo_option;

static bool parse_hex_colour(const char *text, uint8_t out[4]) {
    text += *text == '#';
    size_t size = strspn(text, "0123456789abcdefABCDEF"), step = size == 3 ? 1 : 2;
    if (text[size] != '\0' || (size != 3 && size != 6 && size != 8)) return false;
    for (size_t i = 0; i < size; i += step)
        out[i / step] = (uint8_t)strtoul((char[]){text[i], text[i + step - 1], '\0'}, NULL, 16);
    return true;
}

static bool parse_decimal_colour(const char *text, uint8_t out[4]) {
    for (size_t i = 0; i < 4; i++) {
        char *end;
        text += strspn(text, " ");
        unsigned long value = strtoul(text, &end, 10);
        if (!isdigit((unsigned char)*text) || value > 255) return false;
        out[i] = (uint8_t)value;
        if (*end != ',') return *end == '\0' && i >= 2;
        text = end + 1;
    }
    return false;
}

static bool parse_background(const char *text, photo_options *out, error *err) {
    out->background[3] = 255;
    return parse_hex_colour(text, out->background) || parse_decimal_colour(text, out->background) ||
           error_set(err, ERR_INVALID, "'%.40s' is not a colour such as ffffff or 255,255,255,255",
                     text);
}

static bool take_side(const char **text, char follower, uint32_t *out) {
    if (!isdigit((unsigned char)**text)) return false;
    char *end;
    unsigned long side = strtoul(*text, &end, 10);
    *text = end + 1;
    *out = (uint32_t)side;
    return side > 0 && side <= LONGEST_SIDE && tolower((unsigned char)*end) == follower;
}

static bool parse_size(const char *text, photo_options *out, error *err) {
    /* Clients of remove.bg send these, and get the photo's own size. */
    if (words_include("auto full preview small regular medium hd 4k 50MP", bytes_of(text)))
        return true;
    const char *at = text;
    return (take_side(&at, 'x', &out->width) && take_side(&at, '\0', &out->height)) ||
           error_set(err, ERR_INVALID,
                     "'%.40s' is not a size such as 1200x800, with sides up to %d", text,
                     LONGEST_SIDE);
}

/* A JSON request may give them as an array. */
static bool parse_classes(const char *text, photo_options *out, error *err) {
    json_t *array = *text == '[' ? json_loads(text, 0, NULL) : NULL;
    buffer list = {0};
    bool ok = true;
    if (!array) buffer_puts(&list, text);
    for (size_t i = 0; ok && i < json_array_size(array); i++) {
        const json_t *item = json_array_get(array, i);
        if (json_is_integer(item))
            buffer_printf(&list, "%" JSON_INTEGER_FORMAT ",", json_integer_value(item));
        else if (json_is_string(item))
            buffer_printf(&list, "%s,", json_string_value(item));
        else
            ok = error_set(err, ERR_INVALID, "each must be a label or an index");
    }
    if (ok && list.size > LONGEST_CLASSES)
        ok = error_set(err, ERR_INVALID, "the list is over the limit of %d bytes", LONGEST_CLASSES);
    if (ok) memcpy(out->classes, buffer_text(&list), list.size + 1);
    buffer_free(&list);
    json_decref(array);
    return ok;
}

static bool is_lossy(const photo_options *o) {
    return o->format == FORMAT_WEBP || o->format == FORMAT_JPEG;
}

static bool shows_photo(const photo_options *o) {
    return !o->mask_only;
}

static bool has_canvas(const photo_options *o) {
    return o->width > 0;
}

static bool only_crops(const photo_options *o) {
    return o->crop && !has_canvas(o);
}

static bool finds_subject(const photo_options *o) {
    return o->crop || has_canvas(o);
}

/* To be a flag as well, an option needs a row of the same name in option_table.c. */
/* clang-format off */
static const photo_option table[] = {
    {{"format", SETTING_CHOICE, AT(format), .choices = "png|webp|jpeg|json"},
     .tasks = CUTOUTS | FOR(SEGMENT) | FOR(DEPTH) | FOR(TRANSFORM)},
    {{"quality", SETTING_COUNT, AT(quality), .min = 1, .max = 100},
     .tasks = CUTOUTS | FOR(TRANSFORM), .applies = is_lossy},
    {{.name = "background"}, .tasks = CUTOUTS, .applies = shows_photo, .parse = parse_background},
    {{"crop", SETTING_SWITCH, .at = AT(crop)}, .tasks = CUTOUTS},
    {{"padding", SETTING_COUNT, AT(padding), .max = LONGEST_SIDE},
     .tasks = CUTOUTS, .applies = only_crops},
    {{.name = "size"}, .tasks = CUTOUTS, .applies = has_canvas, .parse = parse_size},
    {{"fill", SETTING_NUMBERS, AT(fill), .max = 1}, .tasks = CUTOUTS, .applies = has_canvas},
    {{"refine", SETTING_SWITCH, .at = AT(refine)}, .tasks = CUTOUTS},
    /* For a cut-out it is an alpha; elsewhere, a score. */
    {{"threshold", SETTING_NUMBERS, AT(threshold), .max = 1},
     .tasks = CUTOUTS, .applies = finds_subject},
    {{"threshold", SETTING_NUMBERS, AT(threshold), .max = 1}, .tasks = FOR(DETECT) | FOR(SEGMENT)},
    {{"threshold", SETTING_NUMBERS, AT(threshold), .max = 1}, .tasks = FOR(OCR)},
    {{"columns", SETTING_SWITCH, .at = AT(columns)}, .tasks = FOR(OCR)},
    {{"iou", SETTING_NUMBERS, AT(iou), .max = 1}, .tasks = FOR(DETECT)},
    {{"masks", SETTING_SWITCH, .at = AT(masks)}, .tasks = FOR(DETECT)},
    {{.name = "classes"}, .tasks = FOR(DETECT), .parse = parse_classes},
    {{"top", SETTING_COUNT, AT(top), .min = 1}, .tasks = FOR(CLASSIFY) | FOR(DETECT)},
    {{"normalize", SETTING_SWITCH, .at = AT(normalize)}, .tasks = FOR(EMBED)},
    /* rembg's: the background, only the mask, post-process the mask, and three ways to refine. */
    {{.name = "bgc"}, .tasks = CUTOUTS, .applies = shows_photo, .parse = parse_background},
    {{"om", SETTING_SWITCH, .at = AT(mask_only)}, .tasks = CUTOUTS},
    {{"ppm", SETTING_SWITCH, .at = AT(clean)}, .tasks = CUTOUTS},
    {{"a", SETTING_SWITCH, .at = AT(refine)}, .tasks = CUTOUTS},
    {{"dc", SETTING_SWITCH, .at = AT(refine)}, .tasks = CUTOUTS},
    {{"vm", SETTING_SWITCH, .at = AT(refine)}, .tasks = CUTOUTS},
};
/* clang-format on */

static const photo_option *find(bytes name, unsigned tasks) {
    for (const photo_option *row = table; row < table + COUNT_OF(table); row++)
        if ((row->tasks & tasks) && bytes_are_like(name, row->setting.name)) return row;
    return NULL;
}

bool photo_option_exists(bytes name) {
    return find(name, ~0U);
}

bool photo_option_has_effect(const char *name, image_task task, const photo_options *o) {
    const photo_option *row = find(bytes_of(name), 1U << task);
    return row && (!row->applies || row->applies(o));
}

bool photo_result_is_json(image_task task, const photo_options *o) {
    return task == TASK_CLASSIFY || task == TASK_DETECT || task == TASK_EMBED || task == TASK_OCR ||
           o->format == FORMAT_JSON;
}

static bool read_one(const photo_option *row, const char *value, photo_options *out, error *err) {
    if (row->parse) return row->parse(value, out, err);
    bool refined = out->refine;
    bool ok =
        setting_parse(&row->setting, strcasecmp(value, "jpg") == 0 ? "jpeg" : value, out, err);
    /* Of the names for it, a client sends one as true and the others as false. */
    out->refine |= refined;
    return ok;
}

static bool check_fill(const number_list *fill, error *err) {
    return fill->count == 0 || (fill->values[0] > 0 && fill->values[0] <= 1) ||
           error_set(err, ERR_INVALID, "'fill' must be above 0 and at most 1");
}

static bool check_range(const char *key, const number_list *n, double most, error *err) {
    return n->count == 0 || (n->values[0] >= 0 && n->values[0] <= most) ||
           error_set(err, ERR_INVALID, "'%s' must be from 0 to %g", key, most);
}

static bool check_format(image_task task, result_format format, error *err) {
    if (task == TASK_SEGMENT && format != FORMAT_PNG && format != FORMAT_JSON)
        return error_set(err, ERR_INVALID, "'format' must be png or json");
    if (task == TASK_DEPTH && format != FORMAT_PNG)
        return error_set(err, ERR_INVALID, "'format' must be png, since only that holds 16 bits");
    if (task != TASK_SEGMENT && format == FORMAT_JSON)
        return error_set(err, ERR_INVALID, "'format' must be png, webp or jpeg");
    return true;
}

bool photo_options_read(const pair_list *given, image_task task, photo_options *out, error *err) {
    *out = (photo_options){.masks = true, .columns = true};
    for (size_t i = 0; i < given->count; i++) {
        const photo_option *row = find(bytes_of(given->keys[i]), 1U << task);
        if (row && *given->values[i] && !read_one(row, given->values[i], out, err))
            return error_within(err, "'%s'", given->keys[i]);
    }
    out->mask_only |= task == TASK_MASK;
    return check_range("threshold", &out->threshold,
                       task == TASK_CUTOUT || task == TASK_MASK ? 255 : 1, err) &&
           check_range("iou", &out->iou, 1, err) && check_fill(&out->fill, err) &&
           check_format(task, out->format, err);
}
