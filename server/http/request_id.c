#include "server/http/request_id.h"

#include <ctype.h>

enum { LONGEST_ID = 128 };

bool request_id_is_sane(bytes id) {
    if (id.size == 0 || id.size > LONGEST_ID) return false;
    for (const char *c = id.data; c < id.data + id.size; c++)
        if (!isalnum((unsigned char)*c) && !(*c && strchr("-_.:;/+=@|", *c))) return false;
    return true;
}
