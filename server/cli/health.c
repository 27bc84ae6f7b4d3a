/* Asks the server that the same options describe whether it is ready, for images with no curl. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/access/certificate.h"
#include "server/cli/commands.h"
#include "server/http/listener.h"

enum { PATIENCE_SECONDS = 5, LONGEST_REPLY = 8 * KIB };

typedef struct probe {
    int socket;
    gnutls_session_t session; /* NULL without TLS */
    gnutls_certificate_credentials_t anonymous;
} probe;

/* The certificate is not checked: it seldom names this address, and nothing secret is sent. */
static bool shake_hands(probe *p, error *err) {
    if (gnutls_certificate_allocate_credentials(&p->anonymous) != 0 ||
        gnutls_init(&p->session, GNUTLS_CLIENT) != 0)
        return error_set(err, ERR_INTERNAL, "cannot start GnuTLS");
    gnutls_priority_set_direct(p->session, TLS_PRIORITIES, NULL);
    gnutls_credentials_set(p->session, GNUTLS_CRD_CERTIFICATE, p->anonymous);
    gnutls_transport_set_int(p->session, p->socket);
    gnutls_handshake_set_timeout(p->session, PATIENCE_SECONDS * 1000);
    gnutls_record_set_timeout(p->session, PATIENCE_SECONDS * 1000);
    int failure = gnutls_handshake(p->session);
    return !failure || error_set(err, ERR_UNAVAILABLE, "the TLS handshake failed: %s",
                                 gnutls_strerror(failure));
}

static ssize_t receive(probe *p, char *room, size_t size) {
    if (!p->session) return recv(p->socket, room, size, 0);
    ssize_t got;
    do /* a message that is not data, such as a session ticket, reads as "again" */
        got = gnutls_record_recv(p->session, room, size);
    while (got == GNUTLS_E_AGAIN);
    return got;
}

static void ask(probe *p, const char *route, buffer *answer) {
    char request[128];
    size_t size = (size_t)snprintf(
        request, sizeof request,
        "GET /v2/health/%s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", route);
    ssize_t moved = p->session ? gnutls_record_send(p->session, request, size)
                               : send(p->socket, request, size, 0);
    while (moved > 0 && answer->size < LONGEST_REPLY)
        if ((moved = receive(p, buffer_reserve(answer, KIB), KIB)) > 0)
            answer->size += (size_t)moved;
}

static bool judge(const char *answer, error *err) {
    static const char version[] = "HTTP/1.1 ";
    const char *body = strstr(answer, "\r\n\r\n");
    if (!body || strncmp(answer, version, strlen(version)) != 0)
        return error_set(err, ERR_UNAVAILABLE,
                         "no answer within %d seconds; if it serves TLS, pass --tls-cert",
                         PATIENCE_SECONDS);
    const char *status = answer + strlen(version);
    return strncmp(status, "200", 3) == 0 ||
           error_set(err, ERR_UNAVAILABLE, "%.3s %s", status, body + strlen("\r\n\r\n"));
}

int command_health(const options *o) {
    bool everywhere = strcmp(o->host, "0.0.0.0") == 0 || strcmp(o->host, "::") == 0;
    const char *host = everywhere ? "127.0.0.1" : o->host;
    error err;
    buffer answer = {0};
    probe p = {.socket = listener_dial(host, (unsigned)o->port, PATIENCE_SECONDS, &err)};
    bool ok = p.socket >= 0 && (!o->tls_cert || shake_hands(&p, &err));
    if (ok) ask(&p, o->live ? "live" : "ready", &answer);
    ok = ok && judge(buffer_text(&answer), &err);
    if (!ok) log_error("%s port %u: %s", host, (unsigned)o->port, err.text);

    buffer_free(&answer);
    if (p.session) gnutls_deinit(p.session);
    if (p.anonymous) gnutls_certificate_free_credentials(p.anonymous);
    if (p.socket >= 0) close(p.socket);
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
