#include "server/tasks/vision/result_list.h"

#include "base/json_write.h"

static bool append(buffer *out, request *r, const bytes *pieces, size_t count, error *err) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += pieces[i].size;
    if (!request_charge(r, size, err) || !buffer_try_reserve(out, size, err)) return false;
    for (size_t i = 0; i < count; i++)
        buffer_append(out, pieces[i].data, pieces[i].size);
    return true;
}

static bool append_members(result_list *l, request *r, bytes members, error *err) {
    size_t n = l->reported++;
    buffer name = {0}, *out = &l->result.data;
    json_put_string(&name, bytes_of(l->files[n].name));
    bytes opening[] = {bytes_of("{"), members, bytes_of(",\"results\":[")};
    bytes entry[] = {bytes_of("{\"name\":"), buffer_view(&name), bytes_of(","), members,
                     bytes_of(l->reported < l->count ? "}," : "}]}")};
    bool ok = (n > 0 || append(out, r, opening, COUNT_OF(opening), err)) &&
              append(out, r, entry, COUNT_OF(entry), err);
    buffer_free(&name);
    return ok;
}

bool result_list_add(result_list *l, request *r, const result *made, const error *fault,
                     error *err) {
    l->result.media_type = "application/json";
    if (made->idle_option) l->result.idle_option = made->idle_option;
    if (fault->kind == ERR_NONE) {
        l->has_any_result = true;
        return append_members(l, r, (bytes){made->data.data + 1, made->data.size - 2}, err);
    }
    if (fault->kind == ERR_UNAVAILABLE) {
        *err = *fault;
        return false;
    }
    if (l->reported == 0) l->first_error = fault->kind;
    buffer member = {0};
    buffer_puts(&member, "\"error\":");
    json_put_string(&member, bytes_of(fault->text));
    bool ok = append_members(l, r, buffer_view(&member), err);
    buffer_free(&member);
    return ok;
}

error_kind result_list_failure(const result_list *l) {
    return l->has_any_result ? ERR_NONE : l->first_error;
}
