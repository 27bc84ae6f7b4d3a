#include "image/mask.h"

bool mask_project(const mask *m, image_size photo, image *out, error *err) {
    *out = (image){0};
    if (!image_check_size(photo.width, photo.height, err)) return false;
    image_box target = projection_target(&m->where, photo);
    resize_plan plan = {.filter = m->filter,
                        .from = projection_source(&m->where, image_size_of(&m->map)),
                        .size = {target.width, target.height}};
    resizer *r = resizer_create(&m->map, &plan, err);
    bool ok = r && image_create(photo.width, photo.height, 1, out, err);
    if (ok) image_clear_around(out, target);
    for (uint32_t y = 0; ok && y < target.height; y++)
        memcpy(image_pixel(out, target.x, target.y + y), resizer_row(r, y), target.width);
    resizer_destroy(r);
    return ok;
}
