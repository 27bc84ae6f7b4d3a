#include "server/pull/pull.h"

#include <stdlib.h>

#include "base/progress.h"
#include "server/cli/commands.h"
#include "server/event/signals.h"
#include "server/pull/catalogue.h"

static void print_entry(const options *o, const catalogue_entry *e, int name_width,
                        int licence_width) {
    char *folder = pull_find(o, e->name);
    printf("%-*s  %7s  %-8s  %-*s  %s%s%s%s\n", name_width, e->name, size_text(e->size).text,
           e->task, licence_width, e->licence, e->non_commercial ? "NON-COMMERCIAL. " : "",
           e->summary, strcmp(e->name, PULL_DEFAULT_REMOVER) == 0 ? " (default)" : "",
           folder ? " (pulled)" : "");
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
    printf("\n'inferd pull NAME' or 'inferd pull hf:OWNER/REPO[@REVISION][:FILE]' puts a model in\n"
           "%s\n",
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

static bool pull(const options *o, const char *reference) {
    error err;
    char *folder = pull_find(o, reference);
    if (folder) fprintf(stderr, "%s is already there\n", reference);
    if (!folder && !(folder = pull_model(o, reference, &err))) {
        log_error("%s", err.text);
        return false;
    }
    puts(folder);
    fflush(stdout);
    free(folder);
    return true;
}

int command_pull(const options *o) {
    bool ok = o->path_count > 0 || list(o);
    for (size_t i = 0; i < o->path_count; i++)
        ok = !signals_want_stop() && pull(o, o->paths[i]) && ok;
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
