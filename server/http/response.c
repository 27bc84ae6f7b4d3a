#include "server/http/response.h"

#include <stdlib.h>

#include "server/http/header_list.h"

#define ID_HEADER "X-Request-Id"

/* What libmicrohttpd may still be sending. Only the main thread may release what is lent. */
typedef struct kept_reply {
    letter letter;
    reply reply;
} kept_reply;

static kept_reply *keep(reply *r) {
    kept_reply *kept = xmalloc(sizeof *kept);
    kept->reply = (reply){.body = r->body, .release = r->release, .lender = r->lender};
    r->body = (buffer){0};
    r->release = NULL;
    return kept;
}

static void free_kept(letter *l) {
    kept_reply *kept = CONTAINER_OF(l, kept_reply, letter);
    reply_free(&kept->reply);
    free(kept);
}

static void give_back(void *context) {
    kept_reply *kept = context;
    buffer_free(&kept->reply.body);
    post_to_main(&kept->letter, free_kept);
}

void response_discard(reply *r) {
    if (r->release) give_back(keep(r));
    reply_free(r);
}

static struct MHD_Response *create_with_loans(reply *r) {
    const loan *loans = (const loan *)r->loans.data;
    size_t loan_count = r->loans.size / sizeof *loans, count = 0, done = 0;
    struct MHD_IoVec *pieces = xcalloc(2 * loan_count + 1, sizeof *pieces);
    for (size_t i = 0; i < loan_count; done = loans[i++].at) {
        pieces[count++] = (struct MHD_IoVec){r->body.data + done, loans[i].at - done};
        pieces[count++] = (struct MHD_IoVec){loans[i].data.data, loans[i].data.size};
    }
    pieces[count++] = (struct MHD_IoVec){r->body.data + done, r->body.size - done};

    kept_reply *kept = keep(r);
    struct MHD_Response *response =
        MHD_create_response_from_iovec(pieces, (unsigned)count, give_back, kept);
    if (!response) give_back(kept);
    free(pieces);
    return response;
}

static struct MHD_Response *create(reply *r) {
    if (r->loans.size > 0 || r->release) return create_with_loans(r);
    struct MHD_Response *response =
        MHD_create_response_from_buffer_with_free_callback(r->body.size, r->body.data, free);
    if (response) r->body = (buffer){0};
    return response;
}

enum MHD_Result response_queue(connection *c, reply *r, const char *request_id) {
    enum MHD_Result result = MHD_NO;
    struct MHD_Response *response = create(r);
    if (response) {
        const char *name, *value;
        if (r->content_type) MHD_add_response_header(response, "Content-Type", r->content_type);
        for (bytes rest = {r->headers.data, r->headers.size};
             header_list_take(&rest, &name, &value);)
            MHD_add_response_header(response, name, value);
        MHD_add_response_header(response, ID_HEADER, request_id);
        result = MHD_queue_response(c->library, r->status, response);
        MHD_destroy_response(response);
    }
    response_discard(r);
    return result;
}

static void say_last(connection *c, bytes words) {
    if (c->session) {
        gnutls_record_send(c->session, words.data, words.size);
        gnutls_bye(c->session, GNUTLS_SHUT_WR);
    } else {
        send(c->socket, words.data, words.size, MSG_NOSIGNAL);
    }
    shutdown(c->socket, SHUT_WR);
}

void response_interject(connection *c, reply *r, const char *request_id) {
    buffer out = {0};
    const char *name, *value;
    buffer_printf(&out, "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Length: %zu\r\n", r->status,
                  MHD_get_reason_phrase_for(r->status), r->body.size);
    if (r->content_type) buffer_printf(&out, "Content-Type: %s\r\n", r->content_type);
    for (bytes rest = {r->headers.data, r->headers.size}; header_list_take(&rest, &name, &value);)
        buffer_printf(&out, "%s: %s\r\n", name, value);
    buffer_printf(&out, ID_HEADER ": %s\r\n\r\n", request_id);
    buffer_append(&out, r->body.data, r->body.size);
    say_last(c, buffer_view(&out));
    buffer_free(&out);
    response_discard(r);
}
