#include "server/tasks/table/records_json.h"

#include <inttypes.h>

#include "base/base64.h"
#include "base/json_tensor.h"
#include "server/tasks/table/header.h"

static const char *const form_names[FORM_COUNT] = {"instances", "inputs", "dataframe_records",
                                                   "dataframe_split"};

#define FORM_LIST "'instances', 'inputs', 'dataframe_records' or 'dataframe_split'"

/* Every function here that fails leaves the reason in the reader's `err`, and none goes on. */
typedef struct reader {
    json_reader json;
    frame *frame;
    const table_layout *layout;
    error *err;
} reader;

/* TensorFlow Serving writes bytes as {"b64": "..."}. */
static bool at_base64(const reader *r) {
    json_reader ahead = r->json;
    return json_take(&ahead, "{") && json_take(&ahead, "\"b64\"");
}

static bool read_base64(reader *r, bytes *out) {
    json_reader *json = &r->json;
    bytes key;
    bool fresh = json_open_object(json, "it");
    return json_next_member(json, &fresh, &key) && json_read_string(json, "'b64'", out) &&
           (json_take(json, "}") || json_fail_expecting(json, "'}'")) &&
           (base64_decode(*out, (char *)out->data, &out->size) ||
            json_fail(json, "'b64' is not base64"));
}

static bool read_value(reader *r, const table_column *c) {
    json_reader *json = &r->json;
    /* pandas has NaN for what is missing in a column of any type, and Python writes it bare. */
    if (json_take(json, "null") || json_take(json, "NaN"))
        return frame_add_null(r->frame, c, r->err);
    if (c->spec->type != TYPE_BYTES) {
        uint64_t bits;
        return json_read_element(json, c->spec->type, &bits) &&
               frame_add_number(r->frame, c, bits, r->err);
    }
    bytes text;
    return (at_base64(r) ? read_base64(r, &text) : json_read_string(json, "it", &text)) &&
           frame_add_string(r->frame, c, text, r->err);
}

/* A value, or evenly nested lists of them, with `depth` lists around it. The first at each depth
 * sets `nesting`. */
static bool read_nested(reader *r, const table_column *c, size_t depth, bool is_first,
                        shape *nesting) {
    json_reader *json = &r->json;
    bool is_list = json_take(json, "[");
    if (is_list && depth == MAX_RANK - 1)
        return json_fail(json, "it is nested more than %d deep", MAX_RANK - 1);
    if (is_first) nesting->rank = depth + is_list;
    if (is_list != (depth < nesting->rank))
        return json_fail(json, "it mixes values and lists at one depth");
    if (!is_list) return read_value(r, c);

    int64_t length = 0;
    for (bool fresh = true; json_next_element(json, &fresh); length++)
        if (!read_nested(r, c, depth + 1, is_first && length == 0, nesting)) return false;
    if (is_first) nesting->dims[depth] = length;
    return !json->failed && (nesting->dims[depth] == length ||
                             json_fail(json, "it has uneven lists, of %" PRId64 " and %" PRId64,
                                       nesting->dims[depth], length));
}

static bool read_cell(reader *r, const table_column *c) {
    size_t row = frame_column_of(r->frame, c)->rows;
    shape given;
    return (read_nested(r, c, 0, true, &given) && frame_end_cell(r->frame, c, &given, r->err)) ||
           frame_blame(r->frame, row, c, r->err);
}

/* One row of an input whose values have names of their own. */
static bool read_input_row(reader *r, const table_column *first) {
    size_t row = frame_column_of(r->frame, first)->rows, count = 0;
    for (bool fresh = json_open_array(&r->json, "each row"); json_next_element(&r->json, &fresh);)
        if (count++ >= first->span)
            json_skip(&r->json);
        else if (!read_cell(r, first + count - 1))
            return false;
    if (count != first->span)
        json_fail_with(&r->json, "input '%s' has %zu value%s, but the model takes %zu",
                       first->spec->name, count, plural(count), first->span);
    return !r->json.failed || frame_blame_row(row, r->err);
}

/* What a key stands for: one column, all those of an input, or with a `count` of 0 nothing. */
typedef struct target {
    const table_column *first;
    size_t count;
    bool is_input;
} target;

static target find_target(const reader *r, bytes key) {
    const table_column *c = frame_find_column(r->frame, key);
    if (c) return (target){c, 1, false};
    c = r->layout->is_named ? table_find_input(r->layout, key) : NULL;
    return (target){c, c ? c->span : 0, true};
}

static bool read_target(reader *r, target t) {
    return t.is_input ? read_input_row(r, t.first) : read_cell(r, t.first);
}

static bool check_unread(reader *r, target t, size_t row) {
    for (const table_column *c = t.first; c < t.first + t.count; c++) {
        size_t rows = frame_column_of(r->frame, c)->rows;
        if (rows > row) return frame_fail_repeated(r->frame, c, r->err) || json_abandon(&r->json);
        if (rows < row)
            return json_fail(&r->json, "column '%.100s' is missing from the rows before", c->name);
    }
    return true;
}

static bool pass_over(reader *r, bytes key) {
    frame_ignore(r->frame, key);
    return json_skip(&r->json);
}

static bool read_keyed_row(reader *r, size_t row) {
    const table_layout *t = r->layout;
    const table_column *expected = t->columns, *end = t->columns + t->count;
    bytes key;
    for (bool fresh = json_open_object(&r->json, "it"); json_next_member(&r->json, &fresh, &key);) {
        /* Most clients keep the model's order, which spares the search. */
        target to = expected < end && bytes_are(key, expected->name) ? (target){expected, 1, false}
                                                                     : find_target(r, key);
        if (to.count == 0)
            pass_over(r, key);
        else if (check_unread(r, to, row) && !read_target(r, to))
            return false;
        if (to.count > 0) expected = to.first + to.count;
    }
    if (r->json.failed) return frame_blame_row(row, r->err);
    for (const table_column *c = t->columns; c < end; c++) {
        size_t rows = frame_column_of(r->frame, c)->rows;
        if (rows <= row && (rows > 0 || c->spec->presence == REQUIRED))
            return frame_fail_missing(r->frame, c, r->err) || frame_blame_row(row, r->err);
    }
    return true;
}

static bool read_listed_row(reader *r, const header *h, size_t row) {
    row_cursor at = {0};
    for (bool fresh = json_open_array(&r->json, "it"); json_next_element(&r->json, &fresh);) {
        const table_column *c = row_next(h, r->frame, &at);
        shape given;
        if (!c)
            json_skip(&r->json);
        else if (!read_nested(r, c, 0, true, &given) ||
                 !row_end_value(h, r->frame, &at, &given, r->err))
            return frame_blame(r->frame, row, c, r->err);
    }
    return (!r->json.failed && row_end(h, r->frame, &at, r->err)) || frame_blame_row(row, r->err);
}

static bool read_row(reader *r, size_t row) {
    char first = json_peek(&r->json);
    bool has_one = r->layout->required == 1;
    if (first == '{' && !(has_one && at_base64(r))) return read_keyed_row(r, row);
    if (has_one && !(r->layout->is_named && first == '[')) return read_cell(r, r->layout->columns);
    if (first == '[') return read_listed_row(r, &(header){0}, row);
    return json_fail_type(&r->json, "it", "a list of values or an object of columns") ||
           frame_blame_row(row, r->err);
}

/* `h` is NULL if rows may take any form. */
static bool read_rows(reader *r, const char *what, const header *h) {
    size_t row = 0;
    for (bool fresh = json_open_array(&r->json, what); json_next_element(&r->json, &fresh); row++)
        if (!request_check_wanted(r->frame->request, r->err) ||
            !(h ? read_listed_row(r, h, row) : read_row(r, row)))
            return false;
    return !r->json.failed && (row > 0 || json_fail(&r->json, "%s has no rows", what));
}

/* A list with an element for each row, or a bare value for one row. */
static bool read_column(reader *r, target t) {
    if (!json_take(&r->json, "[")) return read_target(r, t);
    bool fresh = true;
    while (json_next_element(&r->json, &fresh))
        if (!request_check_wanted(r->frame->request, r->err) || !read_target(r, t)) return false;
    return !r->json.failed &&
           (!fresh || json_fail(&r->json, "column '%.100s' has no rows", t.first->name));
}

static bool read_columns(reader *r) {
    bytes key;
    for (bool fresh = json_open_object(&r->json, "it"); json_next_member(&r->json, &fresh, &key);) {
        target t = find_target(r, key);
        if (!(t.count == 0 ? pass_over(r, key) : check_unread(r, t, 0) && read_column(r, t)))
            return false;
    }
    return !r->json.failed;
}

/* pandas writes the names of unnamed columns as numbers. */
static bool read_name(reader *r, bytes *out) {
    char first = json_peek(&r->json);
    const char *start = r->json.at;
    if (first < '0' || first > '9') return json_read_string(&r->json, "each of 'columns'", out);
    bool ok = json_skip(&r->json);
    *out = (bytes){start, (size_t)(r->json.at - start)};
    return ok;
}

static bool read_names(reader *r, header *h) {
    bytes name;
    for (bool fresh = json_open_array(&r->json, "'columns'"); json_next_element(&r->json, &fresh);)
        if (!read_name(r, &name) || !header_add(h, r->frame, name, r->err)) return false;
    return !r->json.failed && header_end(h, r->frame, r->err);
}

/* "data" may come before "columns", and is then read in a second pass. */
static bool read_split(reader *r, header *h) {
    json_reader *json = &r->json;
    reader later = {0};
    bool has_names = false, has_data = false;
    bytes key;
    for (bool fresh = json_open_object(json, "'dataframe_split'");
         json_next_key(json, &fresh, &key);) {
        bool is_names = bytes_are(key, "columns"), is_data = bytes_are(key, "data"), ok;
        if ((is_names && has_names) || (is_data && has_data))
            return json_fail(json, "'%.*s' is given twice", BYTES_ARG(key));
        if (is_names) {
            ok = has_names = read_names(r, h);
        } else if (is_data && has_names) {
            ok = has_data = read_rows(r, "'data'", h);
        } else if (is_data) {
            later = *r;
            ok = has_data = json_peek(json) == '[' ? json_skim(json)
                                                   : json_fail_type(json, "'data'", "an array");
        } else {
            ok = bytes_are(key, "index") ? json_skip(json) : pass_over(r, key);
        }
        if (!ok) return false;
    }
    if (json->failed || !has_data) return json_fail(json, "'dataframe_split' has no 'data'");
    return !later.frame || read_rows(&later, "'data'", has_names ? h : NULL);
}

static bool read_form(reader *r, records_form form) {
    char first = json_peek(&r->json);
    if (form == FORM_RECORDS) return read_rows(r, "'dataframe_records'", NULL);
    if (form == FORM_SPLIT) {
        header h = {0};
        bool ok = read_split(r, &h);
        header_free(&h);
        return ok;
    }
    if (first == '{' && !at_base64(r)) return read_columns(r);
    if (form == FORM_INSTANCES) return read_rows(r, "'instances'", NULL);
    return first == '[' ? read_rows(r, "'inputs'", NULL) : read_row(r, 0);
}

/* Clients send "params" and "signature_name" whether or not they have anything to say. */
static bool take_nothing(json_reader *json) {
    return json_take(json, "{}") || json_take(json, "[]") || json_take(json, "\"\"") ||
           json_take(json, "\"serving_default\"");
}

bool records_read_json(frame *f, char *text, size_t size, records_form *form, error *err) {
    reader r = {json_reader_start(text, size, err), f, f->layout, err};
    if (size == 0) return error_set(err, ERR_INVALID, "the body is empty; send " FORM_LIST);
    char first = json_peek(&r.json);
    if (first != '{' && !json_is_utf16(&r.json))
        return error_set(err, ERR_INVALID, "the body must be a JSON object with " FORM_LIST "%s",
                         first == '[' ? "; put the list in 'instances'"
                                      : "; CSV needs 'Content-Type: text/csv'");
    *form = FORM_COUNT;
    bytes key;
    for (bool fresh = json_open_object(&r.json, "the request");
         json_next_key(&r.json, &fresh, &key);) {
        records_form found = 0;
        while (found < FORM_COUNT && !bytes_are(key, form_names[found]))
            found++;
        if (found == FORM_COUNT) {
            if (!take_nothing(&r.json)) pass_over(&r, key);
            continue;
        }
        if (*form == found)
            return error_set(err, ERR_INVALID, "'%s' is given twice", form_names[found]);
        if (*form != FORM_COUNT)
            return error_set(err, ERR_INVALID, "the request has both '%s' and '%s'; send one",
                             form_names[*form], form_names[found]);
        if (!read_form(&r, *form = found)) return false;
    }
    return json_reader_finish(&r.json) &&
           (*form != FORM_COUNT || error_set(err, ERR_INVALID, "the request needs " FORM_LIST));
}
