#include "server/api/ignored.h"

#include "server/http/url.h"

/* nginx gives all of a reply's headers 4 KiB. */
enum { LONGEST_LIST = 2000, LONGEST_NAME = 255 };

void ignored_add(ignored_list *l, bytes name) {
    size_t before = l->text.size;
    if (l->left_out == 0) {
        if (before > 0) buffer_puts(&l->text, ", ");
        if (name.size == 0) buffer_puts(&l->text, "(unnamed)");
        url_encode(&l->text, (bytes){name.data, MIN(name.size, LONGEST_NAME)});
        if (l->text.size <= LONGEST_LIST) return;
    }
    l->text.size = before;
    l->left_out++;
}

void ignored_put_header(ignored_list *l, reply *r) {
    if (l->left_out > 0) buffer_printf(&l->text, ", +%zu more", l->left_out);
    if (l->text.size > 0) reply_put_header(r, "X-Ignored", buffer_view(&l->text));
}

void ignored_free(ignored_list *l) {
    buffer_free(&l->text);
}
