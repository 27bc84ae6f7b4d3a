#include "config/resources.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"

static size_t affinity_count(void) {
    cpu_set_t mask;
    if (sched_getaffinity(0, sizeof mask, &mask) == 0) return (size_t)CPU_COUNT(&mask);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)MAX(online, 1);
}

static void append_file(const char *folder, const char *name, buffer *out) {
    error ignored;
    char *path = path_join(folder, name);
    file_read(path, 64 * KIB, out, &ignored);
    free(path);
}

/* v2 keeps "QUOTA PERIOD" in one file and v1 in two. No limit is "max" or -1. */
static size_t quota_of(const char *folder) {
    buffer text = {0};
    append_file(folder, "cpu.max", &text);
    append_file(folder, "cpu.cfs_quota_us", &text);
    append_file(folder, "cpu.cfs_period_us", &text);
    char *rest;
    long quota = strtol(buffer_text(&text), &rest, 10), period = strtol(rest, NULL, 10);
    buffer_free(&text);
    return quota > 0 && period > 0 ? (size_t)((quota - 1) / period + 1) : SIZE_MAX;
}

/* No limit is "max" in v2, and a huge number in v1. */
static size_t memory_limit_of(const char *folder) {
    buffer text = {0};
    append_file(folder, "memory.max", &text);
    append_file(folder, "memory.limit_in_bytes", &text);
    size_t limit = strtoull(buffer_text(&text), NULL, 10);
    buffer_free(&text);
    return limit > 0 ? limit : SIZE_MAX;
}

typedef size_t limit_reader(const char *folder);

/* A parent's limit binds too. And in a container the group's own path may not exist, because the
 * mount starts at the group. */
static size_t tightest_above(const char *root, const char *mount, char *group, limit_reader *read) {
    size_t tightest = SIZE_MAX;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char *folder = xasprintf("%s/sys/fs/cgroup/%s%s", root, mount, group);
        size_t limit = read(folder);
        tightest = MIN(tightest, limit);
        free(folder);
    }
    return tightest;
}

static bool lists(char *controllers, const char *wanted) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0) return true;
    return false;
}

static size_t lower_to_limit(size_t budget, const char *root, const char *controller,
                             limit_reader *read) {
    buffer groups = {0};
    append_file(root, "/proc/self/cgroup", &groups);

    /* Each line is ID:CONTROLLERS:GROUP, with no controllers for v2. */
    for (char *rest = buffer_text(&groups), *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line) continue;
        bool is_v2 = !*controllers;
        if (!is_v2 && !lists(controllers, controller)) continue;
        size_t limit = tightest_above(root, is_v2 ? "" : controller, line, read);
        budget = MIN(budget, limit);
    }
    buffer_free(&groups);
    return budget;
}

size_t cpu_budget(const char *root) {
    return lower_to_limit(affinity_count(), root, "cpu", quota_of);
}

size_t memory_budget(const char *root) {
    size_t installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    return lower_to_limit(installed, root, "memory", memory_limit_of);
}
