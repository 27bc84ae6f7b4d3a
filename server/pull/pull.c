#include "server/pull/pull.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/user_folder.h"
#include "server/pull/hub.h"
#include "server/pull/pull_files.h"

char *pull_repository(const options *o) {
    if (o->repository && *o->repository) return xstrdup(o->repository);
    char *usual = user_data_path("models");
    return usual ? usual : xstrdup("models");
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

/* A folder that a pull may have to make: the model's, or a step's. */
typedef struct piece {
    const pull_plan *plan;
    stage stage;
    bool is_missing;
} piece;

static bool claim(piece *p, const char *repository, error *err) {
    if (!stage_open(&p->stage, repository, p->plan->name, err)) return false;
    /* Whoever had the stage before may have pulled this very model. */
    p->is_missing = !pull_plan_is_in_place(p->plan);
    return !p->is_missing || pull_plan_has_room(p->plan, err);
}

static bool fetch(piece *pieces, size_t count, error *err) {
    http_client *c = http_client_open(err);
    bool ok = c;
    for (piece *p = pieces; ok && p < pieces + count; p++)
        ok = !p->is_missing || pull_files(p->plan, c, &p->stage, err);
    http_client_close(c);
    return ok;
}

static bool commit(piece *pieces, size_t count, error *err) {
    for (size_t i = 0; i < count; i++) {
        if (!pieces[i].is_missing || stage_commit(&pieces[i].stage, pieces[i].plan->folder, err))
            continue;
        while (i-- > 0)
            if (pieces[i].is_missing) path_remove_tree(pieces[i].plan->folder);
        return false;
    }
    return true;
}

static bool pull_if_missing(const pull_plan *plan, const char *repository, error *err) {
    if (pull_plan_is_done(plan)) return true;
    if (hub_is_offline())
        return error_set(err, ERR_UNAVAILABLE,
                         "it is not in %s, and HF_HUB_OFFLINE forbids downloads; unset that",
                         repository);
    /* Steps come in the catalogue's order, so two pulls that share some cannot wait for each other.
     * The pipeline comes last, so a server that follows the repository never finds it without them.
     */
    piece pieces[MOST_PULLED_STEPS + 1];
    size_t count = 0;
    bool ok = true;
    for (; ok && count <= plan->step_count; count++) {
        pieces[count].plan = count < plan->step_count ? &plan->steps[count] : plan;
        ok = claim(&pieces[count], repository, err);
    }
    ok = ok && fetch(pieces, count, err) && commit(pieces, count, err);
    while (count > 0)
        stage_close(&pieces[--count].stage);
    return ok;
}

char *pull_model(const options *o, const char *reference, error *err) {
    char *repository = pull_repository(o), *folder = NULL;
    pull_plan plan;
    if (pull_plan_read(reference, o->catalogue, repository, &plan, err) &&
        pull_if_missing(&plan, repository, err))
        folder = xstrdup(plan.folder);
    else
        error_prepend(err, "cannot pull %s", reference);
    pull_plan_free(&plan);
    free(repository);
    return folder;
}
