#include "config/photo_options.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define AT(field) offsetof(photo_options, field)

static const setting table[] = {
    {"format", SETTING_CHOICE, AT(format), .choices = "png|webp|jpeg|json"},
    {"quality", SETTING_COUNT, AT(quality), .min = 1, .max = 100},
    {"crop", SETTING_SWITCH, .at = AT(crop)},
    {"padding", SETTING_COUNT, AT(padding), .max = 1000000},
    {"threshold", SETTING_NUMBERS, AT(threshold), .max = 1},
    {"refine", SETTING_SWITCH, .at = AT(refine)},
    {"iou", SETTING_NUMBERS, AT(iou), .max = 1},
    {"top", SETTING_COUNT, AT(top), .min = 1},
    {"normalize", SETTING_SWITCH, .at = AT(normalize)},
    /* rembg's: only the mask, post-process the mask, and its three ways to refine. */
    {"om", SETTING_SWITCH, .at = AT(mask_only)},
    {"ppm", SETTING_SWITCH, .at = AT(clean)},
    {"a", SETTING_SWITCH, .at = AT(refine)},
    {"dc", SETTING_SWITCH, .at = AT(refine)},
    {"vm", SETTING_SWITCH, .at = AT(refine)},
    {0},
};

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

static bool read_one(const char *key, const char *value, photo_options *out, error *err) {
    if (strcmp(key, "background") == 0 || strcmp(key, "bgc") == 0) {
        out->background[3] = 255;
        return parse_hex_colour(value, out->background) ||
               parse_decimal_colour(value, out->background) ||
               error_set(err, ERR_INVALID,
                         "'%.40s' is not a colour such as ffffff or 255,255,255,255", value);
    }
    const setting *row = setting_find(table, bytes_of(key));
    bool refined = out->refine;
    bool ok = !row || setting_parse(row, strcasecmp(value, "jpg") == 0 ? "jpeg" : value, out, err);
    /* Of the names for it, a client sends one as true and the others as false. */
    out->refine |= refined;
    return ok;
}

static bool check_range(const char *key, const number_list *n, double most, error *err) {
    return n->count == 0 || (n->values[0] >= 0 && n->values[0] <= most) ||
           error_set(err, ERR_INVALID, "'%s' must be from 0 to %g", key, most);
}

static bool check_format(image_task task, result_format format, error *err) {
    if (task == TASK_SEGMENT && format != FORMAT_PNG && format != FORMAT_JSON)
        return error_set(err, ERR_INVALID, "'format' must be png or json");
    if ((task == TASK_CUTOUT || task == TASK_MASK) && format == FORMAT_JSON)
        return error_set(err, ERR_INVALID, "'format' must be png, webp or jpeg");
    return true;
}

bool photo_options_read(const pair_list *given, image_task task, photo_options *out, error *err) {
    *out = (photo_options){0};
    for (size_t i = 0; i < given->count; i++)
        if (*given->values[i] && !read_one(given->keys[i], given->values[i], out, err))
            return error_within(err, "'%s'", given->keys[i]);
    out->mask_only |= task == TASK_MASK;
    /* For a cut-out it is an alpha; elsewhere, a score. */
    return check_range("threshold", &out->threshold,
                       task == TASK_CUTOUT || task == TASK_MASK ? 255 : 1, err) &&
           check_range("iou", &out->iou, 1, err) && check_format(task, out->format, err);
}
