#include "config/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "config/hosts.h"
#include "config/provider_options.h"
#include "config/resources.h"
#include "config/triton_flags.h"

#define VARIABLE_PREFIX "INFERD_"

static bool is_truth(const char *word) {
    return strcasecmp(word, "true") == 0 || strcasecmp(word, "false") == 0;
}

/* Finds a flag's value after its equals sign, or in the next argument. A switch has `is_value`, and
 * leaves any other argument alone. */
static bool take_value(char ***args, bool (*is_value)(const char *), const char **out, error *err) {
    const char *flag = **args, *equals = strchr(flag, '='), *next = (*args)[1];
    *out = equals ? equals + 1 : is_value && !(next && is_value(next)) ? "true" : *++*args;
    return *out || error_set(err, ERR_INVALID, "%s needs a value", flag);
}

static bool read_triton_flag(const triton_flag *flag, char ***args, options *out, error *err) {
    const setting *s = setting_find(option_table, bytes_of(flag->ours ? flag->ours : flag->name));
    bool is_switch = s ? s->type == SETTING_SWITCH : flag->value_is_optional;
    const char *value;
    if (!take_value(args, is_switch ? triton_is_truth : NULL, &value, err)) return false;
    if (flag->refusal)
        return triton_is_false(value) ||
               error_set(err, ERR_INVALID, "--%s cannot be honoured, nor safely ignored: %s",
                         flag->name, flag->refusal);
    if (s)
        return setting_parse(s, triton_flag_translate(s->name, value), out, err) ||
               error_within(err, "--%s", flag->name);
    if (flag->ours)
        options_add_path(out, value);
    else
        buffer_printf(&out->ignored_flags, " --%s", flag->name);
    return true;
}

static bool fail_unknown(const char *argument, bytes name, error *err) {
    if (bytes_are(name, "gpu"))
        return error_set(err, ERR_INVALID, "unknown option '--gpu'; did you mean '--device cuda'?");
    return setting_fail_unknown(option_table, "option", argument[1] == '-' ? "--" : "-", name, err);
}

static bool fail_misplaced(const setting *s, command_bit command, error *err) {
    bool takes_model = command & (FOR_MODELS | FOR_OPTIMIZE | FOR_PULL);
    return error_set(err, ERR_INVALID, "--%s does not apply to this command%s", s->name,
                     takes_model && strcmp(s->name, "model") == 0 ? "; name the model with no flag"
                                                                  : "");
}

static bool read_flag(command_bit command, char ***args, options *out, error *err) {
    const char *flag = **args + strspn(**args, "-"), *value;
    bytes name = {flag, strcspn(flag, "=")};
    const setting *s = setting_find(option_table, bytes_are(name, "o") ? bytes_of("output") : name);
    const triton_flag *tritons = command == FOR_SERVE ? triton_flag_find(name) : NULL;
    if (!tritons && !s && out->as_triton) tritons = triton_flag_complete(name);
    if (tritons) return read_triton_flag(tritons, args, out, err);

    if (!s) return fail_unknown(**args, name, err);
    if (!(s->commands & command)) return fail_misplaced(s, command, err);
    return take_value(args, s->type == SETTING_SWITCH ? is_truth : NULL, &value, err) &&
           (setting_parse(s, value, out, err) || error_within(err, "--%s", s->name));
}

void options_add_path(options *o, const char *path) {
    o->paths = (const char **)xrealloc((void *)o->paths, o->path_count + 1, sizeof path);
    o->paths[o->path_count++] = path;
}

static bool read_arguments(command_bit command, char **args, options *out, error *err) {
    for (bool flags_ended = false; *args; args++) {
        bytes arg = bytes_of(*args);
        if (flags_ended || arg.size < 2 || arg.data[0] != '-') {
            options_add_path(out, *args);
        } else if (bytes_are(arg, "--")) {
            flags_ended = true;
        } else if (bytes_are(arg, "--help") || bytes_are(arg, "-h")) {
            out->wants_help = true;
        } else if (bytes_are(arg, "--version")) {
            out->wants_version = true;
        } else if (!read_flag(command, &args, out, err)) {
            return false;
        }
    }
    return true;
}

/* For a Service named inferd or inferd-something, Kubernetes sets INFERD_PORT=tcp://...,
 * INFERD_SERVICE_HOST, INFERD_PORT_8000_TCP_ADDR and more in every pod of its namespace. */
static bool is_from_kubernetes(const char *entry) {
    const char *port = strstr(entry, "_PORT_");
    return strstr(entry, "_PORT=tcp://") || strstr(entry, "_PORT=udp://") ||
           strstr(entry, "_SERVICE_HOST=") || strstr(entry, "_SERVICE_PORT") ||
           (port && isdigit((unsigned char)port[strlen("_PORT_")]));
}

/* Splits "INFERD_NAME=value". False if it is not a setting of ours, or is empty. */
static bool split_variable(const char *entry, bytes *name, const char **value) {
    const char *equals = strchr(entry, '=');
    if (!bytes_start_with(bytes_of(entry), bytes_of(VARIABLE_PREFIX)) || !equals) return false;
    *name = bytes_after((bytes){entry, (size_t)(equals - entry)}, strlen(VARIABLE_PREFIX));
    *value = equals + 1;
    return **value && !is_from_kubernetes(entry);
}

static bool read_environment(options *out, error *err) {
    for (char **entry = environ; *entry; entry++) {
        bytes name;
        const char *value;
        if (!split_variable(*entry, &name, &value)) continue;
        const setting *s = setting_find(option_table, name);
        if (s && !setting_parse(s, value, out, err))
            return error_within(err, VARIABLE_PREFIX "%.*s", BYTES_ARG(name));
    }
    return true;
}

void options_warn(const options *o) {
    if (o->ignored_flags.size > 0)
        log_warning("ignoring flags of Triton's that do not apply:%s", o->ignored_flags.data);
    for (char **entry = environ; *entry; entry++) {
        bytes name;
        const char *value;
        if (!split_variable(*entry, &name, &value) || setting_find(option_table, name)) continue;
        suggestion nearest = {.wrong = name};
        for (const setting *s = option_table; s->name; s++)
            suggestion_offer(&nearest, s->name);
        log_warning("ignoring the unknown variable " VARIABLE_PREFIX "%.*s%s%s", BYTES_ARG(name),
                    nearest.best ? "; the nearest is " : "",
                    nearest.best ? option_variable(nearest.best).text : "");
    }
}

variable_name option_variable(const char *option) {
    variable_name out = {VARIABLE_PREFIX};
    for (char *to = out.text + strlen(out.text); *option; option++)
        *to++ = *option == '-' ? '_' : (char)toupper((unsigned char)*option);
    return out;
}

static bool read_overrides(command_bit command, char **args, options *out, error *err) {
    return read_environment(out, err) && read_arguments(command, args, out, err);
}

enum { USUAL_CONNECTIONS = 16384, MOST_USUAL_IO_THREADS = 16, DESCRIPTORS_FOR_IO_THREAD = 128 };

/* Each takes up to ten descriptors, which must not crowd out the connections. */
static size_t usual_io_threads(void) {
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    size_t wanted = MIN(cpu_budget("") / 2, MOST_USUAL_IO_THREADS);
    return MAX(MIN(wanted, files.rlim_max / DESCRIPTORS_FOR_IO_THREAD), 1);
}

static void set_defaults(bool as_triton, options *out) {
    size_t memory = memory_budget(""), budget = MIN(memory / 8, GIB);
    *out = (options){.as_triton = as_triton,
                     .threads = cpu_budget(""),
                     .io_threads = usual_io_threads(),
                     .grpc_port = NO_PORT,
                     .queue_bytes = budget,
                     .image_memory = budget,
                     .max_connections = MIN(memory / 4 / CONNECTION_MEMORY, USUAL_CONNECTIONS)};
    settings_set_fallbacks(option_table, out);
}

static bool read_all(command_bit command, bool as_triton, char **args, options *out, error *err) {
    set_defaults(as_triton, out);
    if (!read_overrides(command, args, out, err)) return false;
    if (!out->config || out->wants_help || out->wants_version) return true;

    /* Only the overrides can name the file, yet they beat it: so start again, with the file. */
    char *path = xstrdup(out->config);
    options_free(out);
    set_defaults(as_triton, out);
    bool ok = settings_read_file(option_table, path, out, err);
    free(path);
    return ok && read_overrides(command, args, out, err);
}

static bool check_config_name(const char *name, error *err) {
    return !name || (*name && !strchr(name, '/')) ||
           error_set(err, ERR_INVALID, "--model-config-name must be a file's name, less .pbtxt");
}

static bool parse(command_bit command, bool as_triton, char **args, options *out, error *err) {
    if (!read_all(command, as_triton, args, out, err) ||
        !check_config_name(out->model_config_name, err))
        return false;
    if (!out->id) out->id = xstrdup(as_triton ? "triton" : "inferd");
    if (out->sequence_bytes == 0) out->sequence_bytes = out->queue_bytes;
    out->pinned_memory = (out->pinned_memory + MIB - 1) / MIB * MIB;
    return (device_choice_parse(out->device, &out->device_choice, err) ||
            error_within(err, "--device")) &&
           (!out->allowed_hosts || hosts_check(out->allowed_hosts, err) ||
            error_within(err, "--allowed-hosts")) &&
           provider_options_check(&out->provider_options, err);
}

bool options_parse(command_bit command, char **args, options *out, error *err) {
    return parse(command, false, args, out, err);
}

bool options_parse_as_triton(char **args, options *out, error *err) {
    return parse(FOR_SERVE, true, args, out, err);
}

void options_free(options *o) {
    settings_free(option_table, o);
    buffer_free(&o->ignored_flags);
    free((void *)o->paths);
}
