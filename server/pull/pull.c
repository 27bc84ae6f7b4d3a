#include "server/pull/pull.h"

#include <limits.h>
#include <stdlib.h>
#include <uv.h>

#include "base/file.h"
#include "server/pull/gather.h"
#include "server/pull/hub.h"

char *pull_repository(const options *o) {
    if (o->repository && *o->repository) return xstrdup(o->repository);
    const char *data = getenv("XDG_DATA_HOME");
    if (data && *data == '/') return path_join(data, "inferd/models");
    char home[PATH_MAX];
    bool has_home = uv_os_homedir(home, &(size_t){sizeof home}) == 0 && *home;
    return has_home ? path_join(home, ".local/share/inferd/models") : xstrdup("models");
}

char *pull_find(const options *o, const char *reference) {
    char *repository = pull_repository(o);
    wish w;
    error err;
    bool found = wish_read(reference, o->catalogue, repository, &w, &err) && wish_is_granted(&w);
    char *folder = found ? xstrdup(w.folder) : NULL;
    wish_free(&w);
    free(repository);
    return folder;
}

static bool fetch(const wish *w, stage *s, error *err) {
    courier *c = courier_open(err);
    bool ok = c && gather(w, c, s, err) && stage_commit(s, w->folder, err);
    courier_close(c);
    return ok;
}

static bool grant(const wish *w, const char *repository, error *err) {
    if (wish_is_granted(w)) return true;
    if (hub_is_offline())
        return error_set(err, ERR_UNAVAILABLE,
                         "it is not in %s, and HF_HUB_OFFLINE forbids downloads; unset that",
                         repository);
    stage s;
    /* Whoever had the stage before may have pulled this very model. */
    bool ok = stage_open(&s, repository, w->name, err) &&
              (wish_is_granted(w) || (wish_has_room(w, err) && fetch(w, &s, err)));
    stage_close(&s);
    return ok;
}

char *pull_model(const options *o, const char *reference, error *err) {
    char *repository = pull_repository(o), *folder = NULL;
    wish w;
    if (wish_read(reference, o->catalogue, repository, &w, err) && grant(&w, repository, err))
        folder = xstrdup(w.folder);
    else
        error_prepend(err, "cannot pull %s", reference);
    wish_free(&w);
    free(repository);
    return folder;
}
