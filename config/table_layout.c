#include "config/table_layout.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/setting.h"

enum { LONGEST_RENAMED = 1024 };

static const setting table_keys[] = {
    {"columns", SETTING_OBJECT, .at = offsetof(table_settings, columns)},
    {"missing_text", SETTING_TEXT, .at = offsetof(table_settings, missing_text)},
    {0},
};

bool table_settings_read(table_settings *s, json_t *object, error *err) {
    if (!settings_read_object(table_keys, object, s, err)) return false;
    size_t count = json_array_size(s->columns), strings = 0;
    while (json_is_string(json_array_get(s->columns, strings)))
        strings++;
    return !s->columns || (count > 0 && count <= MOST_COLUMNS && strings == count) ||
           error_set(err, ERR_INVALID, "'columns' must be a list of 1 to %d names, each a string",
                     MOST_COLUMNS);
}

void table_settings_free(table_settings *s) {
    settings_free(table_keys, s);
}

static size_t width_of(const tensor_spec *spec) {
    shape row = spec->shape;
    size_t count;
    row.dims[0] = 1;
    return !spec->any_rank && shape_count(&row, &count) ? count : 0;
}

static void add_inputs(table_layout *t, const spec_list *inputs, presence which) {
    for (size_t i = 0; i < inputs->count; i++) {
        const tensor_spec *spec = &inputs->items[i];
        if (spec->presence == which)
            t->columns[t->count++] = (table_column){spec->name, spec, i, width_of(spec), .span = 1};
    }
}

static bool is_matrix_of_any_width(const tensor_spec *spec) {
    return spec->any_rank || (spec->shape.rank == 2 && spec->shape.dims[1] == DYNAMIC);
}

static bool name_values(table_layout *t, const json_t *names, error *err) {
    size_t count = json_array_size(names);
    table_column *inputs = t->columns;
    if (t->required == 1 && is_matrix_of_any_width(inputs->spec)) t->width = inputs->width = count;
    for (const table_column *c = inputs; c < inputs + t->required; c++)
        if (c->width == 0 || c->spec->shape.rank == 0)
            return error_set(err, ERR_INVALID, "input '%s' has the shape %s, which is no table's",
                             c->name, shape_text(&c->spec->shape).text);
    if (count != t->width)
        return error_set(err, ERR_INVALID, "it has %zu name%s, but the model takes %zu a row",
                         count, plural(count), t->width);

    t->columns = xcalloc(count, sizeof *t->columns);
    t->count = 0;
    for (const table_column *c = inputs; c < inputs + t->required; c++)
        for (size_t span = c->width; span > 0; span--, t->count++)
            t->columns[t->count] =
                (table_column){json_string_value(json_array_get(names, t->count)),
                               c->spec,
                               c->input,
                               1,
                               span,
                               c->width - span,
                               c->unimputed};
    t->required = count;
    t->is_named = true;
    free(inputs);
    return true;
}

static int compare_name(const void *key, const void *item) {
    return bytes_compare(*(const bytes *)key, bytes_of((*(const table_column *const *)item)->name));
}

static int compare_columns(const void *a, const void *b) {
    bytes name = bytes_of((*(const table_column *const *)a)->name);
    return compare_name(&name, b);
}

static bool sort_names(table_layout *t, error *err) {
    t->by_name = (const table_column **)xcalloc(t->count, sizeof(table_column *));
    for (size_t i = 0; i < t->count; i++)
        t->by_name[i] = &t->columns[i];
    qsort((void *)t->by_name, t->count, sizeof(table_column *), compare_columns);
    for (size_t i = 1; t->is_named && i < t->count; i++)
        if (strcmp(t->by_name[i - 1]->name, t->by_name[i]->name) == 0)
            return error_set(err, ERR_INVALID, "it names '%.100s' twice", t->by_name[i]->name);
    return true;
}

static bool gives_labels(const spec_list *outputs, const operator_summary *ops) {
    bool has_discrete = false;
    for (size_t i = 0; i < outputs->count; i++)
        has_discrete |= !datatype_is_float(outputs->items[i].type);
    return has_discrete && (ops->types.count == 0 ||
                            operators_include_any(
                                ops, "LinearClassifier SVMClassifier TreeEnsembleClassifier ZipMap "
                                     "ArgMax ArgMin TopK Binarizer Greater GreaterOrEqual Less "
                                     "LessOrEqual Round Sign"));
}

/* skl2onnx makes these of common operators: perceptrons, neighbours, and linear models in doubles.
 */
static bool gives_estimates(const spec_list *outputs, const operator_summary *ops) {
    return operators_include_any(ops, "LinearRegressor SVMRegressor TreeEnsembleRegressor") ||
           (outputs->count > 0 && strcmp(outputs->items->name, "variable") == 0 &&
            operators_include_any(ops, "Gemm MatMul TopK"));
}

/* A comparison, an ArgMax or a Relu can turn NaN into an answer, with no score to show it. An
 * ensemble has no operators of its own to vouch for it. */
static void judge_missing(table_layout *t, const spec_list *outputs, const operator_summary *ops) {
    t->predicts = gives_labels(outputs, ops) || gives_estimates(outputs, ops);
    for (size_t i = 0; t->predicts && i < t->count; i++)
        t->columns[i].unimputed =
            ops->types.count == 0 ? &every_column : operators_unimputed(ops, t->columns[i].name);
}

bool table_layout_make(const signature *wire, const operator_summary *operators,
                       const table_settings *s, table_layout *t, error *err) {
    *t = (table_layout){.columns = xcalloc(wire->inputs.count, sizeof *t->columns)};
    add_inputs(t, &wire->inputs, REQUIRED);
    t->required = t->count;
    for (size_t i = 0; i < t->required; i++)
        t->width += MIN(t->columns[i].width, UINT32_MAX);
    add_inputs(t, &wire->inputs, OPTIONAL);
    judge_missing(t, &wire->outputs, operators);
    return ((!s->columns || name_values(t, s->columns, err)) && sort_names(t, err)) ||
           error_within(err, "inferd.json: 'table': 'columns'");
}

void table_layout_free(table_layout *t) {
    free(t->columns);
    free((void *)t->by_name);
}

static const table_column *find_exactly(const table_layout *t, bytes name) {
    const table_column *const *found = (const table_column *const *)bsearch(
        &name, (const void *)t->by_name, t->count, sizeof(table_column *), compare_name);
    return found ? *found : NULL;
}

/* skl2onnx puts _ for all but letters, digits and +, and before a digit that comes first. */
static bytes rename_as_exported(bytes name, char *out) {
    char *to = out;
    if (name.size > 0 && *name.data >= '0' && *name.data <= '9') *to++ = '_';
    uint32_t c;
    for (size_t size; name.size > 0 && (size = utf8_read(name, &c)); name = bytes_after(name, size))
        to = utf8_write(to, c == '+' || code_point_is_alphanumeric(c) ? c : '_');
    return (bytes){out, (size_t)(to - out)};
}

const table_column *table_find_column(const table_layout *t, bytes name) {
    char renamed[LONGEST_RENAMED + 1];
    const table_column *found = find_exactly(t, name);
    if (found || t->is_named || name.size > LONGEST_RENAMED) return found;
    return find_exactly(t, rename_as_exported(name, renamed));
}

const table_column *table_find_input(const table_layout *t, bytes name) {
    if (!t->is_named) return find_exactly(t, name);
    for (const table_column *c = t->columns; c < t->columns + t->count; c += c->span)
        if (bytes_are(name, c->spec->name)) return c;
    return NULL;
}
