#include "server/client/trace_settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "server/client/libcurl.h"
#include "server/client/url_parts.h"

#define TRACES_PATH "/v1/traces"
#define TRITON_URL "http://localhost:4318" TRACES_PATH
#define MOST_SPANS 1e6

enum { TRITON_RATE = 1000 };

/* An empty one counts as unset. */
typedef struct variable {
    char name[64];
    const char *value; /* or NULL */
} variable;

static variable variable_of(const char *prefix, const char *name) {
    variable v;
    snprintf(v.name, sizeof v.name, "OTEL_%s%s", prefix, name);
    v.value = getenv(v.name);
    if (v.value && !*v.value) v.value = NULL;
    return v;
}

static variable exporter_variable(const char *name) {
    variable own = variable_of("EXPORTER_OTLP_TRACES_", name);
    return own.value ? own : variable_of("EXPORTER_OTLP_", name);
}

static bool is_word(const char *value, const char *word) {
    return value && strcasecmp(value, word) == 0;
}

static bool lists(const char *list, const char *word) {
    for (bytes item; take_word(&list, ", ", &item);)
        if (bytes_are_like(item, word)) return true;
    return false;
}

static bool read_number(const char *name, const char *text, double least, double most,
                        double *out) {
    if (!text) return false;
    char *end;
    *out = strtod(text, &end);
    if (end > text && !*end && *out >= least && *out <= most) return true;
    log_warning("ignoring %s: '%s' is not a number from %.0f to %.0f", name, text, least, most);
    return false;
}

static void read_count(const char *name, const char *text, uint64_t unit, uint64_t *out) {
    double number;
    if (read_number(name, text, 1, MOST_SPANS, &number)) *out = (uint64_t)number * unit;
}

/* Lists of KEY=VALUE. */

static bool split_pair(bytes entry, bytes *key, bytes *value) {
    const char *equals = memchr(entry.data, '=', entry.size);
    if (!equals) return false;
    size_t size = (size_t)(equals - entry.data);
    *key = bytes_trimmed((bytes){entry.data, size});
    *value = bytes_trimmed(bytes_after(entry, size + 1));
    return key->size > 0 && utf8_valid(*key);
}

/* Anything else could end the header, and begin another. */
static bool is_header(bytes name, bytes value) {
    for (const char *c = name.data; c < name.data + name.size; c++)
        if (!isalnum((unsigned char)*c) && !strchr("!#$%&'*+-.^_`|~", *c)) return false;
    for (const char *c = value.data; c < value.data + value.size; c++)
        if (iscntrl((unsigned char)*c)) return false;
    return true;
}

static bool add_pair(const libcurl *curl, bytes entry, bool as_header, pair_list *out) {
    bytes key, encoded;
    if (!split_pair(entry, &key, &encoded)) return false;
    int size = 0;
    char *text = xstrndup(encoded.data, encoded.size);
    char *decoded = curl->easy_unescape(NULL, text, 0, &size);
    bytes value = {decoded, (size_t)size};
    bool ok = decoded && (!as_header || is_header(key, value));
    if (ok) pairs_set(out, key, value);
    curl->free(decoded);
    free(text);
    return ok;
}

static void read_pairs(const libcurl *curl, variable v, bool as_headers, pair_list *out) {
    size_t number = 1;
    for (bytes entry; take_word(&v.value, ",", &entry); number++)
        if (bytes_trimmed(entry).size > 0 && !add_pair(curl, entry, as_headers, out))
            log_warning("ignoring entry %zu of %s, which is not a valid NAME=VALUE", number,
                        v.name);
}

/* OpenTelemetry's variables. */

static void read_sampler(sampling *out) {
    static const char parent_based[] = "parentbased_";
    variable sampler = variable_of("", "TRACES_SAMPLER");
    variable argument = variable_of("", "TRACES_SAMPLER_ARG");
    if (!sampler.value) return;
    bool heeds_parent = strncasecmp(sampler.value, parent_based, strlen(parent_based)) == 0;
    const char *rule = sampler.value + (heeds_parent ? strlen(parent_based) : 0);
    double ratio;
    if (is_word(rule, "traceidratio")) {
        if (read_number(argument.name, argument.value, 0, 1, &ratio)) out->ratio = ratio;
    } else if (is_word(rule, "always_off")) {
        out->ratio = 0;
    } else if (!is_word(rule, "always_on")) {
        log_warning("ignoring %s=%s: the samplers are always_on, always_off and traceidratio, each "
                    "also after parentbased_",
                    sampler.name, sampler.value);
        return;
    }
    out->heeds_parent = heeds_parent;
}

static void read_limits(trace_settings *s) {
    variable timeout = exporter_variable("TIMEOUT"), delay = variable_of("BSP_", "SCHEDULE_DELAY");
    variable queue = variable_of("BSP_", "MAX_QUEUE_SIZE");
    variable batch = variable_of("BSP_", "MAX_EXPORT_BATCH_SIZE");
    read_count(timeout.name, timeout.value, MILLISECOND, &s->timeout);
    read_count(delay.name, delay.value, MILLISECOND, &s->delay);
    read_count(queue.name, queue.value, 1, &s->queue_size);
    read_count(batch.name, batch.value, 1, &s->batch_size);
}

static void warn_of_what_is_missing(void) {
    variable protocol = exporter_variable("PROTOCOL"), packing = exporter_variable("COMPRESSION");
    variable propagators = variable_of("", "PROPAGATORS");
    if (protocol.value && !is_word(protocol.value, "http/protobuf"))
        log_warning("ignoring %s=%s: spans are sent as http/protobuf", protocol.name,
                    protocol.value);
    if (packing.value && !is_word(packing.value, "none"))
        log_warning("ignoring %s=%s: spans are sent uncompressed", packing.name, packing.value);
    const char *list = propagators.value;
    for (bytes name; take_word(&list, ", ", &name);)
        if (!bytes_are(name, "tracecontext") && !bytes_are(name, "baggage"))
            log_warning("ignoring '%.*s' in %s: only W3C's traceparent is read", BYTES_ARG(name),
                        propagators.name);
}

static void read_variables(trace_settings *s, const libcurl *curl) {
    pairs_set(&s->resource, bytes_of("service.name"), bytes_of("inferd"));
    pairs_set(&s->resource, bytes_of("service.version"), bytes_of(INFERD_VERSION));
    read_pairs(curl, variable_of("", "RESOURCE_ATTRIBUTES"), false, &s->resource);
    const char *service = variable_of("", "SERVICE_NAME").value;
    if (service) pairs_set(&s->resource, bytes_of("service.name"), bytes_of(service));

    read_pairs(curl, exporter_variable("HEADERS"), true, &s->headers);
    s->trusted_certificates = exporter_variable("CERTIFICATE").value;
    s->client_certificate = exporter_variable("CLIENT_CERTIFICATE").value;
    s->client_key = exporter_variable("CLIENT_KEY").value;
    read_sampler(&s->sampling);
    read_limits(s);
    warn_of_what_is_missing();
}

/* Triton's flag. Its uses are joined by commas, and each is [MODE,]KEY=VALUE. */

typedef struct triton_tracing {
    pair_list settings, resource;
} triton_tracing;

static void split_triton_flag(const char *list, triton_tracing *out) {
    for (bytes entry, key, value; take_word(&list, ",", &entry);) {
        if (bytes_are(entry, "opentelemetry") || bytes_are(entry, "triton")) continue;
        if (!split_pair(entry, &key, &value))
            log_warning("ignoring a part of --trace-config that is not KEY=VALUE");
        else if (bytes_are(key, "resource") && split_pair(value, &key, &value))
            pairs_set(&out->resource, key, value);
        else
            pairs_set(&out->settings, key, value);
    }
}

static const char *triton_setting(const triton_tracing *t, const char *key) {
    return pairs_find(&t->settings, bytes_of(key));
}

static bool triton_would_export(const triton_tracing *t) {
    const char *level = triton_setting(t, "level");
    return is_word(triton_setting(t, "mode"), "opentelemetry") && level && !is_word(level, "OFF");
}

static void read_triton_setting(trace_settings *s, const char *key, const char *value) {
    double number;
    if (is_word(key, "rate")) {
        if (!read_number("--trace-config rate", value, 0, UINT32_MAX, &number)) return;
        s->sampling.every = (uint64_t)number;
        s->sampling.ratio = s->sampling.every > 0;
    } else if (is_word(key, "count")) {
        if (read_number("--trace-config count", value, -1, UINT32_MAX, &number) && number >= 0)
            s->sampling.most = (uint64_t)number;
    } else if (is_word(key, "bsp_schedule_delay")) {
        read_count(key, value, MILLISECOND, &s->delay);
    } else if (is_word(key, "bsp_max_queue_size")) {
        read_count(key, value, 1, &s->queue_size);
    } else if (is_word(key, "bsp_max_export_batch_size")) {
        read_count(key, value, 1, &s->batch_size);
    } else if (is_word(key, "level") && is_word(value, "TENSORS")) {
        log_warning("--trace-config level=TENSORS: spans have times, but never tensors");
    } else if (!lists("level mode url", key)) {
        log_warning("ignoring --trace-config %s, which does not apply", key);
    }
}

static void read_triton_flag(trace_settings *s, const triton_tracing *t) {
    if (triton_would_export(t) && !variable_of("", "TRACES_SAMPLER").value)
        s->sampling.every = TRITON_RATE;
    for (size_t i = 0; i < t->settings.count; i++)
        read_triton_setting(s, t->settings.keys[i], t->settings.values[i]);
    for (size_t i = 0; i < t->resource.count; i++)
        pairs_set(&s->resource, bytes_of(t->resource.keys[i]), bytes_of(t->resource.values[i]));
}

/* Whether, and where. */

/* A path that the collector lies under is kept, and so is a query. */
static char *with_traces_path(const char *base) {
    size_t whole = strcspn(base, "?#"), size = whole, tail = strlen(TRACES_PATH);
    while (size > 0 && base[size - 1] == '/')
        size--;
    if (size >= tail && strncmp(base + size - tail, TRACES_PATH, tail) == 0) size -= tail;
    return xasprintf("%.*s" TRACES_PATH "%s", (int)size, base, base + whole);
}

static char *url_from_variables(void) {
    variable endpoint = exporter_variable("ENDPOINT"), protocol = exporter_variable("PROTOCOL");
    variable exporter = variable_of("", "TRACES_EXPORTER");
    if (!endpoint.value) return NULL;
    if (is_word(exporter.value, "none"))
        log_info("tracing is off: %s is none", exporter.name);
    else if (exporter.value && !lists(exporter.value, "otlp"))
        log_warning("tracing is off: %s is %s, but the only exporter is otlp", exporter.name,
                    exporter.value);
    else if (is_word(protocol.value, "grpc"))
        log_warning("tracing is off: %s is grpc, but spans go out over HTTP only; give "
                    "--otlp-endpoint the collector's HTTP port, which is usually 4318",
                    protocol.name);
    else
        return strstr(endpoint.name, "TRACES") ? xstrdup(endpoint.value)
                                               : with_traces_path(endpoint.value);
    return NULL;
}

static char *choose_url(const options *o, const triton_tracing *t) {
    if (o->otlp_endpoint && *o->otlp_endpoint) return with_traces_path(o->otlp_endpoint);
    if (!triton_would_export(t)) return url_from_variables();
    const char *url = triton_setting(t, "url");
    if (url) return xasprintf("%s%s", strstr(url, "://") ? "" : "http://", url);
    return exporter_variable("ENDPOINT").value ? url_from_variables() : xstrdup(TRITON_URL);
}

static bool check_url(const char *url, error *err) {
    bool ok = url_is_web(url) && url_host(url).size > 0;
    for (const char *c = url; *c; c++)
        ok &= isgraph((unsigned char)*c) != 0;
    return ok || error_set(err, ERR_INVALID,
                           "the collector's address must be a URL such as http://localhost:4318");
}

static void turn_off(trace_settings *s) {
    free(s->url);
    s->url = NULL;
}

static bool read_all(trace_settings *s, const options *o, const triton_tracing *t, error *err) {
    if (!(s->url = choose_url(o, t))) {
        if (o->trace_config)
            log_warning("ignoring --trace-config: tracing needs --otlp-endpoint, or both "
                        "mode=opentelemetry and level=TIMESTAMPS");
        return true;
    }
    if (is_word(variable_of("", "SDK_DISABLED").value, "true")) {
        log_info("tracing is off: OTEL_SDK_DISABLED is true");
        turn_off(s);
        return true;
    }
    const libcurl *curl = check_url(s->url, err) ? libcurl_load(err) : NULL;
    if (!curl) {
        if (o->otlp_endpoint) return error_within(err, "--otlp-endpoint");
        log_warning("tracing is off: %s", err->text);
        turn_off(s);
        return true;
    }
    read_variables(s, curl);
    read_triton_flag(s, t);
    s->batch_size = MIN(s->batch_size, s->queue_size);
    return true;
}

bool trace_settings_read(trace_settings *out, const options *o, error *err) {
    *out = (trace_settings){.sampling = {.heeds_parent = true, .ratio = 1, .most = UINT64_MAX},
                            .timeout = 10 * SECOND,
                            .delay = SECOND,
                            .queue_size = 16384,
                            .batch_size = 2048};
    triton_tracing triton = {0};
    split_triton_flag(o->trace_config, &triton);
    bool ok = read_all(out, o, &triton, err);
    pairs_free(&triton.settings);
    pairs_free(&triton.resource);
    return ok;
}

void trace_settings_free(trace_settings *s) {
    free(s->url);
    pairs_free(&s->headers);
    pairs_free(&s->resource);
}
