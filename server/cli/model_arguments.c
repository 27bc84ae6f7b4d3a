#include "server/cli/model_arguments.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/progress.h"
#include "server/cli/lone_model.h"
#include "server/pull/hub_environment.h"
#include "server/pull/reference.h"
#include "server/repository/scan.h"

/* A broken link, or a folder that may not be searched, is for the scan to explain. */
static bool is_absent(const char *path) {
    return *path && lstat(path, &(struct stat){0}) != 0 && errno == ENOENT;
}

/* For what was copied from a browser's address bar. */
static const char *without_hub_address(const char *argument) {
    bytes address = bytes_of(HUB_USUAL_ENDPOINT "/");
    return argument + (bytes_start_with(bytes_of(argument), address) ? address.size : 0);
}

/* As the hub's pages show a model's name. */
static bool lacks_only_prefix(const char *argument) {
    char *prefixed = xasprintf("hf:%s", argument), *owner = path_folder(argument);
    hub_reference reference;
    bool lacks = reference_parse(prefixed, &reference, &(error){0}) && is_absent(owner) &&
                 scan_stem_size(argument) == 0;
    reference_free(&reference);
    free(owner);
    free(prefixed);
    return lacks;
}

static char *locate(const options *o, const char *argument) {
    if (!is_absent(argument)) return xstrdup(argument);
    error err;
    char *path = NULL;
    const char *on_hub = without_hub_address(argument);
    if (lacks_only_prefix(on_hub))
        error_format(&err, ERR_NOT_FOUND, "for a model on Hugging Face, write hf:%s", on_hub);
    else
        path = lone_model_locate(o, argument, &err);
    if (!path && err.kind == ERR_NOT_FOUND)
        log_error("cannot read %s: %s; %s", argument, strerror(ENOENT), err.text);
    else if (!path)
        log_error("%s", err.text);
    return path;
}

int model_arguments_run(const command *c, const options *o) {
    options located = *o;
    located.paths = NULL;
    located.path_count = 0;
    if (o->log_format == LOG_JSON) progress_use_log();
    for (char *path;
         located.path_count < o->path_count && (path = locate(o, o->paths[located.path_count]));)
        options_add_path(&located, path);

    int status = located.path_count == o->path_count ? c->run(&located) : EXIT_FAILURE;
    for (size_t i = 0; i < located.path_count; i++)
        free((void *)located.paths[i]);
    free((void *)located.paths);
    return status;
}
