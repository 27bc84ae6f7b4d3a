#include "server/pull/pull.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/progress.h"
#include "server/cli/commands.h"
#include "server/event/signals.h"
#include "server/pull/catalogue.h"
#include "server/pull/names.h"
#include "server/pull/pull_missing.h"

static void print_entry(const options *o, const catalogue_entry *e, int name_width,
                        int licence_width) {
    char *folder = pull_find(o, e->name);
    printf("%-*s  %7s  %-8s  %-*s  %s%s%s%s%s\n", name_width, e->name, size_text(e->size).text,
           e->task, licence_width, e->licence, e->non_commercial ? "NON-COMMERCIAL. " : "",
           e->summary, strcmp(e->name, PULL_DEFAULT_REMOVER) == 0 ? " (default)" : "",
           e->untried ? " (untried)" : "", folder ? " (pulled)" : "");
    free(folder);
}

static void print_catalogue(const options *o, const catalogue *c) {
    int name_width = 0, licence_width = 0;
    for (const catalogue_entry *e = c->entries; e < c->entries + c->count; e++) {
        name_width = MAX(name_width, (int)strlen(e->name));
        licence_width = MAX(licence_width, (int)strlen(e->licence));
    }
    printf("%-*s  %7s  %-8s  %-*s  NOTES\n", name_width, "NAME", "SIZE", "TASK", licence_width,
           "LICENCE");
    for (const catalogue_entry *e = c->entries; e < c->entries + c->count; e++)
        print_entry(o, e, name_width, licence_width);

    char *repository = pull_repository(o);
    printf("\nAn untried model has not been pulled from its source and run by this catalogue's "
           "authors.\n"
           "'inferd serve NAME' or 'inferd serve hf:OWNER/REPO[@REVISION][:FILE]' serves a model.\n"
           "Like 'inferd pull', it first puts it in %s\n",
           repository);
    free(repository);
}

static bool list(const options *o) {
    catalogue c;
    error err;
    bool ok = catalogue_read(o->catalogue, &c, &err);
    if (ok)
        print_catalogue(o, &c);
    else
        log_error("%s", err.text);
    catalogue_free(&c);
    return ok;
}

/* The folder of that name in the repository, if a pull made it. The caller frees it. */
static char *find_by_name(const options *o, const char *name) {
    char *repository = pull_repository(o), *folder = path_join(repository, name);
    free(repository);
    if (name_suits_model(name) && pull_made(folder)) return folder;
    free(folder);
    return NULL;
}

static bool pull(const options *o, const char *reference) {
    error err;
    char *folder = pull_find(o, reference);
    if (!folder && o->add_missing) folder = find_by_name(o, reference);
    bool ok = true;
    if (!folder)
        ok = (folder = pull_model(o, reference, &err));
    else if (o->add_missing)
        ok = pull_missing(o, folder, &err);
    else
        fprintf(stderr, "%s is already there\n", reference);
    if (ok)
        puts(folder);
    else
        log_error("%s", err.text);
    fflush(stdout);
    free(folder);
    return ok;
}

static bool complete_all(const options *o) {
    char *repository = pull_repository(o);
    struct dirent **entries = NULL;
    bool ok = true, found_any = false;
    for (int i = 0, count = scandir(repository, &entries, NULL, alphasort); i < count; i++) {
        char *folder = find_by_name(o, entries[i]->d_name);
        if (folder) ok = !signals_want_stop() && pull(o, entries[i]->d_name) && ok;
        found_any |= folder != NULL;
        free(folder);
        free(entries[i]);
    }
    if (!found_any) log_error("no model has been pulled to %s", repository);
    free((void *)entries);
    free(repository);
    return ok && found_any;
}

int command_pull(const options *o) {
    bool ok = o->path_count > 0 || (o->add_missing ? complete_all(o) : list(o));
    for (size_t i = 0; i < o->path_count; i++)
        ok = !signals_want_stop() && pull(o, o->paths[i]) && ok;
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
