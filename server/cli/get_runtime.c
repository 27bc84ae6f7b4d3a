#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "server/cli/commands.h"

/* The work is a script's, which shares its choice of a build and its sums with the images. */
int command_get_runtime(const options *o) {
    provider_id provider;
    if (o->path_count != 1 || !provider_find(bytes_of(o->paths[0]), &provider) ||
        provider == PROVIDER_CPU) {
        log_error("name one DEVICE: cuda, webgpu or openvino");
        return EXIT_USAGE;
    }
    char *script = path_beside_program("scripts/get-runtime");
    execl(script, script, provider_names[provider], NULL);
    log_error("cannot run %s, which needs bash: %m", script);
    free(script);
    return EXIT_FAILURE;
}
