#include "folder.h"

#include "base/file.h"
#include "fuzz.h"

REPLACES(file_read, read_section);

static bytes files;

void folder_holds(bytes sections) {
    files = sections;
}

bytes folder_find(const char *name) {
    for (bytes rest = files; rest.size > 0;) {
        bytes file = take_section(&rest);
        if (bytes_are(take_line(&file), name)) return file;
    }
    return (bytes){0};
}

bool read_section(const char *path, size_t limit, buffer *out, error *err) {
    bytes file = folder_find(path_name(path));
    buffer_append(out, file.data, MIN(file.size, limit));
    return file.data || error_set(err, ERR_NOT_FOUND, "there is no %s", path);
}
