#include "server/cli/invitation.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log_sink.h"
#include "server/cli/example.h"
#include "server/pull/pull.h"

enum { MOST_SHOWN = 5 };

/* The log of a service keeps to one line for each event. */
static bool has_audience(const options *o) {
    char *repository = pull_repository(o), *inside = path_join(repository, "");
    bool names_pulled_model = false;
    for (size_t i = 0; i < o->path_count; i++)
        names_pulled_model |= bytes_start_with(bytes_of(o->paths[i]), bytes_of(inside)) &&
                              strlen(o->paths[i]) > strlen(inside);
    free(inside);
    free(repository);
    bool is_interactive = isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    return log_shows(LOG_INFO) && (names_pulled_model || is_interactive);
}

static bool is_worth_trying(const registry *reg, const model *m) {
    return m->deployment.state == MODEL_READY && !m->source.is_step &&
           m == registry_find(reg, bytes_of(m->info.name), (bytes){0}, &(error){0});
}

/* A collector wants every line to be JSON. */
static void log_request(const model *m, buffer *request) {
    request->size--;
    log_write(LOG_INFO, m->info.name, "to try it: %s", buffer_text(request));
}

/* Not as lines of the log, whose prefix and escapes would be copied with the request. */
static void print_requests(buffer *requests, size_t count, const example_server *server) {
    buffer text = {0};
    buffer_printf(&text, "\nOpen %s, or try%s%s:\n\n%s", server->origin.text,
                  server->wants_key ? ", with one of the keys in $API_KEY" : "",
                  server->has_tls ? " (-k skips the check of the certificate)" : "",
                  buffer_text(requests));
    if (count > MOST_SHOWN)
        buffer_printf(&text, "That page has requests for the other %zu.\n\n", count - MOST_SHOWN);
    log_sink_put(buffer_view(&text));
    buffer_free(&text);
}

void invitation_print(const registry *reg, unsigned port) {
    if (!has_audience(reg->options)) return;
    example_server server = example_server_at(reg->options, port);
    buffer requests = {0};
    size_t count = 0;
    for (size_t i = 0; i < reg->model_count; i++) {
        const model *m = reg->models[i];
        if (!is_worth_trying(reg, m) || ++count > MOST_SHOWN) continue;
        example_put_request(&requests, m, &server);
        if (reg->options->log_format == LOG_JSON) {
            log_request(m, &requests);
            requests.size = 0;
        } else {
            buffer_putc(&requests, '\n');
        }
    }
    if (requests.size > 0) print_requests(&requests, count, &server);
    buffer_free(&requests);
}
