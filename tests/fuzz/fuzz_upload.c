/* A photo's upload: raw, a form, base64, a data URL or JSON, and the options that come with it.
 * The input is a line with the Content-Type, and then the body.
 *
 * Each file lies inside the body, and X-Ignored is one short line of ASCII. The same bytes, sent on
 * purpose as a multipart file, a form's field or a data URL, come out as they went in. */
#include <stdlib.h>

#include "base/json_read.h"
#include "config/photo_options.h"
#include "fuzz.h"
#include "server/api/upload.h"
#include "server/http/url.h"
#include "server/protocol/file_text.h"

#define BOUNDARY "7MA4YWxkTrZu0gW"

static void check_options(const pair_list *fields) {
    for (image_task task = TASK_CUTOUT; task < TASK_COUNT; task++) {
        photo_options o;
        error err = {0};
        if (photo_options_read(fields, task, &o, &err))
            REQUIRE(o.format <= FORMAT_JSON && o.quality <= 100 && !o.width == !o.height);
        else
            REQUIRE(is_explained(&err));
    }
}

static void check_ignored(photo_upload *u) {
    reply r = {0};
    for (size_t i = 0; i < u->file_count; i++)
        ignored_add(&u->ignored, bytes_of(u->files[i].name));
    ignored_put_header(&u->ignored, &r);
    REQUIRE(r.headers.size < 2 * KIB);
    for (size_t i = sizeof "X-Ignored"; i + 1 < r.headers.size; i++)
        REQUIRE(r.headers.data[i] >= ' ' && r.headers.data[i] <= '~');
    reply_free(&r);
}

/* `expected` is NULL if nothing is known of the body. */
static void check_upload(const char *content_type, bytes sent, const bytes *expected) {
    buffer body = copy_padded(sent, JSON_PADDING);
    photo_upload u = {0};
    error err = {0};
    if (upload_read(&body, content_type, &u, &err)) {
        REQUIRE(u.file_count >= 1 && u.file_count <= MOST_PHOTOS);
        for (size_t i = 0; i < u.file_count; i++)
            REQUIRE(lies_within(u.files[i].data, buffer_view(&body)));
        REQUIRE(!expected || (!u.files->fault && bytes_equal(u.files->data, *expected)));
        if (u.fields.count > 0) check_options(&u.fields);
        check_ignored(&u);
    } else {
        REQUIRE(is_explained(&err) && !expected);
    }
    upload_free(&u);
    buffer_free(&body);
}

static void check_as_form(bytes file) {
    if (is_file_text(file) || memmem(file.data, file.size, BOUNDARY, strlen(BOUNDARY))) return;
    buffer body = {0};
    buffer_puts(&body, "--" BOUNDARY "\r\nContent-Disposition: form-data; name=\"file\"; "
                       "filename=\"a.png\"\r\n\r\n");
    buffer_append(&body, file.data, file.size);
    buffer_puts(&body, "\r\n--" BOUNDARY "--\r\n");
    check_upload("multipart/form-data; boundary=" BOUNDARY, buffer_view(&body), &file);
    buffer_free(&body);
}

static void put_base64(buffer *out, bytes data) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    while (data.size > 0) {
        size_t taken = MIN(data.size, 3);
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | take_byte(&data);
        for (size_t i = 0; i < 4; i++)
            buffer_putc(out, (char)(i <= taken ? digits[group >> (18 - 6 * i) & 63] : '='));
    }
}

static void check_as_data_url(bytes file) {
    buffer body = {0};
    buffer_puts(&body, "{\"image\": \"data:image/png;base64,");
    put_base64(&body, file);
    buffer_puts(&body, "\"}");
    check_upload(NULL, buffer_view(&body), &file);
    buffer_free(&body);
}

static void check_as_field(bytes file) {
    buffer text = {0}, body = {0};
    buffer_puts(&text, "data:image/png;base64,");
    put_base64(&text, file);
    buffer_puts(&body, "crop=1&image=");
    url_encode(&body, buffer_view(&text));
    check_upload(NULL, buffer_view(&body), &file);
    buffer_free(&text);
    buffer_free(&body);
}

void fuzz_one(bytes input) {
    char *content_type = copy_text(take_line(&input));
    check_upload(*content_type ? content_type : NULL, input, NULL);
    if (!*content_type && input.size > 0) {
        check_as_form(input);
        check_as_data_url(input);
        check_as_field(input);
    }
    free(content_type);
}
