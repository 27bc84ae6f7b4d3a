/* inferd-decoder: reads one image under close limits. child_protocol.h says how it is called. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "image/child_protocol.h"
#include "image/confine.h"
#include "image/decoder/reader.h"

#ifdef HAVE_TIFF
#define TIFF_READER &reader_tiff
#else
#define TIFF_READER NULL
#endif

#ifdef HAVE_HEIF
#define HEIF_READER &reader_heif
#else
#define HEIF_READER NULL
#endif

/* Address space, which is far more than is ever touched: libraries, stacks and padded tiles. */
#define BASE_MEMORY (768 * MIB)
enum { MEMORY_PER_PIXEL = 48 };

static const struct known_format {
    const char *name, *package; /* the package, if the reader is optional */
    const reader *reader;
} formats[] = {
    {"BMP", NULL, &reader_bmp},           {"GIF", NULL, &reader_gif},
    {"TIFF", "libtiff-dev", TIFF_READER}, {"AVIF", "libheif-dev", HEIF_READER},
    {"HEIC", "libheif-dev", HEIF_READER}, {"HEIF", "libheif-dev", HEIF_READER},
};

static bool find_reader(const char *name, const reader **out, error *err) {
    for (const struct known_format *f = formats; f < formats + COUNT_OF(formats); f++) {
        if (strcmp(f->name, name) != 0) continue;
        *out = f->reader;
        return *out || error_set(err, ERR_UNSUPPORTED,
                                 "this build of inferd cannot read the %s format; install %s and "
                                 "build it again, or send a JPEG, PNG or WebP file",
                                 name, f->package);
    }
    return error_set(err, ERR_INTERNAL,
                     DECODER_PROGRAM " knows no %s format; install the one that came with inferd",
                     name);
}

static bool map_input(bytes *out, error *err) {
    struct stat input;
    void *data = fstat(STDIN_FILENO, &input) == 0
                     ? mmap(NULL, (size_t)input.st_size, PROT_READ, MAP_PRIVATE, STDIN_FILENO, 0)
                     : MAP_FAILED;
    if (data == MAP_FAILED)
        return error_set(err, ERR_UNAVAILABLE, "the decoder cannot map the image: %m");
    *out = (bytes){data, (size_t)input.st_size};
    close(STDIN_FILENO);
    return true;
}

static bool check_size(const reading *r, error *err) {
    if (!image_check_size(r->picture.width, r->picture.height, err)) return false;
    return r->most_pixels == 0 || image_area(&r->picture) <= r->most_pixels ||
           format_damaged(r->format, "it is larger than its header says", err);
}

static bool read_image(reading *r, uint64_t seconds, error *err) {
    const reader *how;
    if (!find_reader(r->format->name, &how, err) || !map_input(&r->file, err)) return false;
    if (how->prepare) how->prepare();

    uint64_t memory = BASE_MEMORY + 3 * r->file.size + r->most_pixels * MEMORY_PER_PIXEL;
    return confine(memory, seconds, err) && how->open(r, err) && check_size(r, err) &&
           (r->most_pixels == 0 || (how->decode(r, err) && check_size(r, err)));
}

static void send_all(const void *data, size_t size) {
    for (bytes rest = {data, size}; rest.size > 0;) {
        ssize_t written = write(STDOUT_FILENO, rest.data, rest.size);
        if (written < 0) _exit(EXIT_FAILURE);
        rest = bytes_after(rest, (size_t)written);
    }
}

int main(int count, char **arguments) {
    if (count != 4) {
        fputs(DECODER_PROGRAM " is started by inferd, and is of no use alone\n", stderr);
        return 2;
    }
    reading r = {.format = &(image_format){.name = arguments[1]},
                 .most_pixels = strtoull(arguments[2], NULL, 10)};
    error err;
    child_answer answer = {0};
    if (read_image(&r, strtoull(arguments[3], NULL, 10), &err)) {
        answer.width = r.picture.width;
        answer.height = r.picture.height;
        answer.density = r.density;
    } else {
        answer.failure = err.kind;
        memcpy(answer.cause, err.text, strnlen(err.text, sizeof answer.cause - 1));
    }
    send_all(&answer, sizeof answer);
    if (!answer.failure && r.most_pixels) send_all(r.picture.pixels, image_area(&r.picture) * 4);
    /* The libraries' exit handlers have nothing to save, and would only meet the filter. */
    _exit(EXIT_SUCCESS);
}
