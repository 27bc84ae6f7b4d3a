#include "server/protocol/shared_place.h"

static bool set_name(shared_place *place, const parameter *p, error *err) {
    bytes name;
    if (!parameter_get_text(p, &name, err)) return false;
    if (name.size == 0 || name.size > sizeof place->name)
        return parameter_refuse(p, "the name of a region", err);
    memcpy(place->name, name.data, name.size);
    place->name_size = name.size;
    return true;
}

bool place_set_parameter(shared_place *place, const parameter *p, error *err) {
    if (parameter_is(p, "shared_memory_region")) return set_name(place, p, err);
    if (parameter_is(p, "shared_memory_offset")) return parameter_get_count(p, &place->offset, err);
    if (!parameter_is(p, "shared_memory_byte_size")) return true;
    place->has_size = true;
    return parameter_get_count(p, &place->size, err);
}

bool place_check(const shared_place *place, error *err) {
    return place->has_size ||
           error_set(err, ERR_INVALID, "'shared_memory_region' needs 'shared_memory_byte_size'");
}
