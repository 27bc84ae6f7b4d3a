#include "server/pull/names.h"

#include <ctype.h>

#include "server/repository/scan.h"

static bool is_plain(char c) {
    return isalnum((unsigned char)c) || c == '_' || c == '-' || c == '.';
}

bool name_is_plain(bytes name) {
    if (name.size == 0 || name.size > LONGEST_NAME) return false;
    for (size_t i = 0; i < name.size; i++)
        if (!is_plain(name.data[i])) return false;
    return name.data[0] != '.' && name.data[0] != '-';
}

bool name_suits_model(const char *name) {
    return name_is_plain(bytes_of(name)) && name[strspn(name, "0123456789")] != '\0';
}

bool path_is_model(const char *path) {
    return scan_stem_size(path) > 0;
}
