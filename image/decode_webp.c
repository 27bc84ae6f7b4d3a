/* WebP, through libwebp. A still picture is read as an animation of one frame. */
#include <webp/decode.h>
#include <webp/demux.h>

#include "image/colour.h"
#include "image/exif.h"
#include "image/format.h"
#include "image/memory.h"

static bool explain(VP8StatusCode status, error *err) {
    if (status == VP8_STATUS_OUT_OF_MEMORY) return memory_ran_out(err);
    if (status == VP8_STATUS_NOT_ENOUGH_DATA) return format_truncated(&format_webp, err);
    return format_damaged(&format_webp, "its pixel data makes no sense", err);
}

static bool count_pixels(bytes file, uint64_t *out, error *err) {
    WebPBitstreamFeatures features;
    VP8StatusCode status = WebPGetFeatures((const uint8_t *)file.data, file.size, &features);
    if (status != VP8_STATUS_OK) return explain(status, err);
    *out = (uint64_t)features.width * (uint64_t)features.height;
    return true;
}

/* A view of the file; empty if it has no such chunk. */
static bytes find_chunk(const WebPDemuxer *demuxer, const char *name) {
    WebPChunkIterator found;
    if (!WebPDemuxGetChunk(demuxer, name, 1, &found)) return (bytes){0};
    bytes chunk = {(const char *)found.chunk.bytes, found.chunk.size};
    WebPDemuxReleaseChunkIterator(&found);
    return chunk;
}

/* The demuxer has checked that the frame lies within the canvas. */
static bool draw_frame(const WebPIterator *frame, image *canvas, error *err) {
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config))
        return error_set(err, ERR_INTERNAL, "libwebp is not the version that inferd was built for");
    image_box box = {frame->x_offset, frame->y_offset, frame->width, frame->height};
    image_clear_around(canvas, box);

    uint8_t *start = image_pixel(canvas, box.x, box.y), *end = image_row(canvas, canvas->height);
    config.output.colorspace = MODE_RGBA;
    config.output.is_external_memory = true;
    config.output.u.RGBA = (WebPRGBABuffer){start, (int)image_row_size(canvas), end - start};
    VP8StatusCode status = WebPDecode(frame->fragment.bytes, frame->fragment.size, &config);
    return status == VP8_STATUS_OK || explain(status, err);
}

static bool read_picture(const WebPDemuxer *demuxer, decoding *d, error *err) {
    image *out = &d->picture;
    WebPIterator frame;
    if (!WebPDemuxGetFrame(demuxer, 1, &frame))
        return format_damaged(&format_webp, "it has no frame", err);
    bool ok = image_create(WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_WIDTH),
                           WebPDemuxGetI(demuxer, WEBP_FF_CANVAS_HEIGHT), 4, out, err) &&
              draw_frame(&frame, out, err);
    WebPDemuxReleaseIterator(&frame);
    if (!ok) return false;
    colour_convert_once(COLOUR_RGB, find_chunk(demuxer, "ICCP"), out);
    bytes exif = find_chunk(demuxer, "EXIF");
    orientation turn = exif_orientation(exif);
    d->density = density_upright(exif_density(exif), turn);
    return orientation_apply(turn, out, err);
}

static bool decode(bytes file, decoding *d, error *err) {
    uint32_t stated; /* the size of what follows it */
    memcpy(&stated, file.data + 4, sizeof stated);
    if (stated > file.size - 8) return format_truncated(&format_webp, err);

    WebPDemuxer *demuxer = WebPDemux(&(WebPData){(const uint8_t *)file.data, file.size});
    if (!demuxer) return format_damaged(&format_webp, "its chunks make no sense", err);
    bool ok = read_picture(demuxer, d, err);
    WebPDemuxDelete(demuxer);
    return ok;
}

const image_format format_webp = {
    .name = "WebP",
    .magic = {MAGIC("RIFF....WEBP")},
    .bytes_per_pixel = 10,
    .count_pixels = count_pixels,
    .decode = decode,
};
