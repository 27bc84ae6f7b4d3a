#include "server/repository/weights.h"

#include "graph/external_data.h"

bool weights_find_in_file(const char *path, pair_list *out, error *err) {
    external_files files;
    bool ok = external_files_find(path, &files, err);
    for (size_t i = 0; i < files.count; i++)
        pairs_set(out, bytes_of(files.names[i]), bytes_of(""));
    external_files_free(&files);
    return ok;
}
