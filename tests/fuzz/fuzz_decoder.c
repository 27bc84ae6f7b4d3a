/* The two readers of inferd-decoder that parse for themselves, BMP's and GIF's. The input is a
 * file.
 *
 * It is refused with a reason, or gives as many pixels as its header said. */
#include <gif_lib.h>

#include "fuzz.h"
#include "image/decoder/reader.h"

enum { MOST_PIXELS = 16384 };

REPLACES(DGifOpen, open_and_remember);
ORIGINAL(DGifOpen, open_gif);

/* A reader releases nothing, since its process ends after one file. */
static GifFileType *opened;

GifFileType *open_and_remember(void *context, InputFunc read, int *code) {
    return opened = open_gif(context, read, code);
}

static void check_reader(const reader *how, bytes file) {
    reading r = {.format = &(image_format){.name = "fuzzed"}, .file = file};
    error err = {0};
    bool ok = how->open(&r, &err) && image_check_size(r.picture.width, r.picture.height, &err);
    size_t counted = image_area(&r.picture);
    if (ok && counted > MOST_PIXELS) return;
    ok = ok && how->decode(&r, &err);
    REQUIRE(ok ? r.picture.pixels && image_area(&r.picture) == counted : is_explained(&err));
    image_free(&r.picture);
}

void fuzz_one(bytes input) {
    buffer file = copy_padded(input, 0);
    if (file.size > 0)
        check_reader(*file.data == 'G' ? &reader_gif : &reader_bmp, buffer_view(&file));
    if (opened) DGifCloseFile(opened, &(int){0});
    opened = NULL;
    buffer_free(&file);
}
