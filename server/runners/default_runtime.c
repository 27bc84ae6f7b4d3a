#include "server/runners/default_runtime.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/user_folder.h"

/* scripts/get-runtime fills this folder for root, and one in the home of anyone else. */
#define SYSTEM_RUNTIMES "/usr/local/lib/inferd/runtimes"

/* Follows the link, so that a runner that starts after a later fetch gets the same library. */
static char *find_in(const char *folder, provider_id provider) {
    char *link = xasprintf("%s/%s.so", folder, provider_names[provider]);
    char *library = realpath(link, NULL);
    free(link);
    return library;
}

static char *find_fetched(const device_choice *device) {
    char *own = user_data_path("runtimes"), *library = NULL;
    for (provider_id p = 0; !library && p < PROVIDER_CPU; p++) {
        if (!device->is_auto && device->provider != p) continue;
        if (!own || !(library = find_in(own, p))) library = find_in(SYSTEM_RUNTIMES, p);
    }
    free(own);
    return library;
}

const char *default_runtime(const device_choice *device) {
    static char *found;
    if (!found && !(found = find_fetched(device)))
        found = path_beside_program("onnxruntime/libonnxruntime.so");
    return path_is_file(found) ? found : INFERD_DEFAULT_RUNTIME;
}
