#include "server/api/json_parameters.h"

static void read_number(parameter *p) {
    const char *as_signed = p->text.data, *as_unsigned = as_signed;
    uint64_t bits;
    if (number_read(&as_signed, TYPE_INT64, &bits) == NUMBER_OK)
        parameter_set_signed(p, (int64_t)bits);
    else if (number_read(&as_unsigned, TYPE_UINT64, &p->magnitude) == NUMBER_OK)
        p->kind = PARAMETER_INTEGER;
}

/* `at_value` is a copy of the reader, whose failure is not the request's. */
static void read_text(json_reader *r, json_reader at_value, parameter *p) {
    error ignored;
    at_value.err = &ignored;
    if (json_read_string(&at_value, "", &p->text))
        p->kind = PARAMETER_TEXT;
    else
        p->text = bytes_of("a string that JSON does not allow");
    r->unescaped_breaks = at_value.unescaped_breaks;
}

bool json_next_parameter(json_reader *r, bool *fresh, parameter *out) {
    *out = (parameter){0};
    if (!json_next_key(r, fresh, &out->name)) return false;
    char first = json_peek(r);
    json_reader at_value = *r;
    if (!json_skip(r)) return false;
    out->text = (bytes){at_value.at, (size_t)(r->at - at_value.at)};
    out->is_true = first == 't';
    if (first == 't' || first == 'f')
        out->kind = PARAMETER_BOOL;
    else if (first == '"')
        read_text(r, at_value, out);
    else if (first == '[' || first == '{')
        out->text = bytes_of(first == '[' ? "an array" : "an object");
    else
        read_number(out);
    return true;
}
