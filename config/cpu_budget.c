#include "config/cpu_budget.h"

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

/* A parent's limit binds too. And in a container the group's own path may not exist, because the
 * mount starts at the group. */
static size_t tightest_quota(const char *root, const char *mount, char *group) {
    size_t tightest = SIZE_MAX;
    for (char *slash = group + strlen(group); slash; slash = strrchr(group, '/')) {
        *slash = '\0';
        char *folder = xasprintf("%s%s%s", root, mount, group);
        size_t quota = quota_of(folder);
        tightest = MIN(tightest, quota);
        free(folder);
    }
    return tightest;
}

static bool lists_cpu(char *controllers) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0) return true;
    return false;
}

size_t cpu_budget(const char *root) {
    size_t budget = affinity_count();
    buffer groups = {0};
    append_file(root, "/proc/self/cgroup", &groups);

    /* Each line is ID:CONTROLLERS:GROUP, with no controllers for v2. */
    for (char *rest = buffer_text(&groups), *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        char *controllers = strsep(&line, ":");
        if (!line) continue;
        const char *mount = *controllers ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup";
        size_t quota =
            !*controllers || lists_cpu(controllers) ? tightest_quota(root, mount, line) : SIZE_MAX;
        budget = MIN(budget, quota);
    }
    buffer_free(&groups);
    return budget;
}
