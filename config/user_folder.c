#include "config/user_folder.h"

#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

char *user_home(void) {
    const char *home = getenv("HOME");
    struct passwd entry, *found;
    char room[4096];
    if (!home && getpwuid_r(geteuid(), &entry, room, sizeof room, &found) == 0 && found)
        home = found->pw_dir;
    return home && *home ? xstrdup(home) : NULL;
}

char *user_data_path(const char *name) {
    const char *data = getenv("XDG_DATA_HOME");
    bool is_named = data && *data == '/';
    char *top = is_named ? xstrdup(data) : user_home();
    if (!top) return NULL;
    char *below = xasprintf("%sinferd/%s", is_named ? "" : ".local/share/", name);
    char *path = path_join(top, below);
    free(below);
    free(top);
    return path;
}
