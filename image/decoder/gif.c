/* GIF, through giflib. The picture is the first frame, in its place on the screen. */
#include <gif_lib.h>

#include "image/decoder/reader.h"
#include "image/memory.h"

static struct {
    GifFileType *gif;
    bytes rest;
    bool hit_end;
    int transparent; /* an index, or NO_TRANSPARENT_COLOR */
} source;

static int on_read(GifFileType *gif, GifByteType *to, int wanted) {
    (void)gif;
    size_t size = MIN((size_t)wanted, source.rest.size);
    source.hit_end |= size < (size_t)wanted;
    memcpy(to, source.rest.data, size);
    source.rest = bytes_after(source.rest, size);
    return (int)size;
}

static bool explain(const reading *r, int code, error *err) {
    if (source.hit_end) return format_truncated(r->format, err);
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM) return memory_ran_out(err);
    const char *cause = GifErrorString(code);
    return format_damaged(r->format, cause ? cause : "it has no picture", err);
}

static bool read_extension(GifFileType *gif) {
    int kind;
    GifByteType *block; /* its size, and then its data */
    GraphicsControlBlock control;
    if (!DGifGetExtension(gif, &kind, &block)) return false;
    if (kind == GRAPHICS_EXT_FUNC_CODE && block && DGifExtensionToGCB(*block, block + 1, &control))
        source.transparent = control.TransparentColor;
    while (block)
        if (!DGifGetExtensionNext(gif, &block)) return false;
    return true;
}

static bool find_frame(GifFileType *gif) {
    for (;;) {
        GifRecordType type;
        /* Some writers leave zeros between the blocks. */
        while (source.rest.size > 0 && *source.rest.data == 0)
            source.rest = bytes_after(source.rest, 1);
        if (!DGifGetRecordType(gif, &type) || type == TERMINATE_RECORD_TYPE) return false;
        if (type == IMAGE_DESC_RECORD_TYPE) return DGifGetImageDesc(gif);
        if (!read_extension(gif)) return false;
    }
}

static bool open_file(reading *r, error *err) {
    int code = 0;
    source.rest = r->file;
    source.hit_end = false;
    source.transparent = NO_TRANSPARENT_COLOR;
    GifFileType *gif = source.gif = DGifOpen(NULL, on_read, &code);
    if (!gif || !find_frame(gif)) return explain(r, gif ? gif->Error : code, err);
    /* A screen that is too small for its frame grows. */
    r->picture.width = (uint32_t)MAX(gif->SWidth, gif->Image.Left + gif->Image.Width);
    r->picture.height = (uint32_t)MAX(gif->SHeight, gif->Image.Top + gif->Image.Height);
    return true;
}

/* With no table, an index is a shade of grey. Past the end of one, it is black. */
static void make_palette(const ColorMapObject *table, uint8_t palette[256][4]) {
    for (int i = 0; i < 256; i++) {
        GifColorType c = !table                  ? (GifColorType){i, i, i}
                         : i < table->ColorCount ? table->Colors[i]
                                                 : (GifColorType){0};
        memcpy(palette[i], (uint8_t[]){c.Red, c.Green, c.Blue, i == source.transparent ? 0 : 255},
               4);
    }
}

static bool read_rows(uint8_t palette[256][4], int first, int step, image *picture) {
    static GifPixelType indices[UINT16_MAX];
    const GifImageDesc *frame = &source.gif->Image;
    for (int y = first; y < frame->Height && frame->Width > 0; y += step) {
        if (!DGifGetLine(source.gif, indices, frame->Width)) return false;
        for (int x = 0; x < frame->Width; x++)
            memcpy(image_pixel(picture, frame->Left + x, frame->Top + y), palette[indices[x]], 4);
    }
    return true;
}

static bool decode(reading *r, error *err) {
    const GifFileType *gif = source.gif;
    image *picture = &r->picture;
    uint8_t palette[256][4];
    make_palette(gif->Image.ColorMap ? gif->Image.ColorMap : gif->SColorMap, palette);
    if (!image_create(picture->width, picture->height, 4, picture, err)) return false;

    /* Around the frame, a file with no transparency has its first colour, as in Pillow. */
    for (size_t i = 0; i < image_area(picture); i++)
        memcpy(picture->pixels + i * 4, palette[MAX(source.transparent, 0)], 4);
    bool ok = gif->Image.Interlace
                  ? read_rows(palette, 0, 8, picture) && read_rows(palette, 4, 8, picture) &&
                        read_rows(palette, 2, 4, picture) && read_rows(palette, 1, 2, picture)
                  : read_rows(palette, 0, 1, picture);
    return ok || explain(r, gif->Error, err);
}

const reader reader_gif = {.open = open_file, .decode = decode};
