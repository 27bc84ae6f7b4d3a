#include "server/pull/pull.h"

#include <limits.h>
#include <stdlib.h>
#include <uv.h>

#include "base/file.h"
#include "server/pull/hub.h"
#include "server/pull/pull_files.h"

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
    pull_plan plan;
    error err;
    bool found = pull_plan_read(reference, o->catalogue, repository, &plan, &err) &&
                 pull_plan_is_done(&plan);
    char *folder = found ? xstrdup(plan.folder) : NULL;
    pull_plan_free(&plan);
    free(repository);
    return folder;
}

static bool fetch(const pull_plan *plan, stage *s, error *err) {
    http_client *c = http_client_open(err);
    bool ok = c && pull_files(plan, c, s, err) && stage_commit(s, plan->folder, err);
    http_client_close(c);
    return ok;
}

static bool grant(const pull_plan *plan, const char *repository, error *err) {
    if (pull_plan_is_done(plan)) return true;
    if (hub_is_offline())
        return error_set(err, ERR_UNAVAILABLE,
                         "it is not in %s, and HF_HUB_OFFLINE forbids downloads; unset that",
                         repository);
    stage s;
    /* Whoever had the stage before may have pulled this very model. */
    bool ok = stage_open(&s, repository, plan->name, err) &&
              (pull_plan_is_done(plan) || (pull_plan_has_room(plan, err) && fetch(plan, &s, err)));
    stage_close(&s);
    return ok;
}

char *pull_model(const options *o, const char *reference, error *err) {
    char *repository = pull_repository(o), *folder = NULL;
    pull_plan plan;
    if (pull_plan_read(reference, o->catalogue, repository, &plan, err) &&
        grant(&plan, repository, err))
        folder = xstrdup(plan.folder);
    else
        error_prepend(err, "cannot pull %s", reference);
    pull_plan_free(&plan);
    free(repository);
    return folder;
}
