/* In FlatBuffers, a table starts with the distance back to a list of where its slots lie. A slot
 * holds a number, or the distance on to a table, or to a vector, which starts with its count. All
 * is little-endian, as the processors that inferd runs on are. */
#include "graph/ort_file.h"

typedef enum slot_kind {
    END,
    INT32,
    INT64,
    FLOAT,
    TEXT,
    TEXTS,
    NAMES, /* texts, each of which becomes a ValueInfo */
    DIMS,
    FEW_BYTES, /* these three are values, which are left out if they are many */
    FEW_FLOATS,
    FEW_INT64S,
    TABLE,
    TABLES,
    MERGED_TABLE, /* whose slots are fields of the message that it lies in */
    TENSOR_TYPE,  /* a table, if the slot before it says that it is a tensor's */
} slot_kind;

/* Which slot of a table becomes which field of onnx.proto. */
typedef struct slot {
    unsigned index, field;
    slot_kind kind;
    const struct slot *table;
} slot;

// clang-format off
static const slot graph[8];
static const slot length[] = {{1, 1, INT64, 0}, {2, 2, TEXT, 0}, {0}};
static const slot dimension[] = {{0, 0, MERGED_TABLE, length}, {0}};
static const slot dimensions[] = {{0, 1, TABLES, dimension}, {0}};
static const slot tensor_type[] = {{1, 2, TABLE, dimensions}, {0}};
static const slot type[] = {{2, 1, TENSOR_TYPE, tensor_type}, {0}};
static const slot value_info[] = {{0, 1, TEXT, 0}, {2, 2, TABLE, type}, {0}};
static const slot tensor[] = {
    {0, 8, TEXT, 0}, {2, 1, DIMS, 0}, {3, 2, INT32, 0}, {4, 9, FEW_BYTES, 0}, {0}};
static const slot sparse_tensor[] = {{0, 1, TABLE, tensor}, {2, 3, DIMS, 0}, {0}};
static const slot attribute[] = {
    {0, 1, TEXT, 0}, {3, 2, FLOAT, 0}, {4, 3, INT64, 0}, {5, 4, FEW_BYTES, 0},
    {6, 5, TABLE, tensor}, {7, 6, TABLE, graph}, {8, 7, FEW_FLOATS, 0}, {9, 8, FEW_INT64S, 0}, {0}};
static const slot node[] = {
    {0, 3, TEXT, 0}, {2, 7, TEXT, 0}, {5, 4, TEXT, 0}, {8, 1, TEXTS, 0}, {9, 2, TEXTS, 0},
    {10, 5, TABLES, attribute}, {0}};
static const slot graph[8] = {
    {0, 5, TABLES, tensor}, {1, 13, TABLES, value_info}, {2, 1, TABLES, node}, {5, 11, NAMES, 0},
    {6, 12, NAMES, 0}, {7, 15, TABLES, sparse_tensor}, {0}};
static const slot opset[] = {{0, 1, TEXT, 0}, {1, 2, INT64, 0}, {0}};
static const slot model[] = {{1, 8, TABLES, opset}, {7, 7, TABLE, graph}, {0}};
static const slot session[] = {{1, 0, MERGED_TABLE, model}, {0}};
// clang-format on

enum { WORD = sizeof(uint32_t), NAME_FIELD = 1, IS_TENSOR = 1 };

/* Moves `*at` from a distance to what lies that far on. */
static bool follow(outline *o, uint64_t *at) {
    uint32_t distance;
    if (!outline_read(o, *at, &distance, sizeof distance)) return false;
    *at += distance;
    return true;
}

/* Moves `*at` from the distance to a vector to its first item. */
static bool enter_vector(outline *o, uint64_t *at, uint32_t *count) {
    if (!follow(o, at) || !outline_read(o, *at, count, sizeof *count)) return false;
    *at += WORD;
    return true;
}

/* `*at` becomes 0 if the slot is empty. */
static bool find_slot(outline *o, uint64_t table, unsigned index, uint64_t *at) {
    int32_t back;
    uint16_t list_size, offset = 0;
    if (!outline_read(o, table, &back, sizeof back)) return false;
    uint64_t list = table - (uint64_t)back, entry = (index + 2) * sizeof offset;
    if (!outline_read(o, list, &list_size, sizeof list_size) ||
        (entry < list_size && !outline_read(o, list + entry, &offset, sizeof offset)))
        return false;
    *at = offset ? table + offset : 0;
    return true;
}

static bool copy_number(outline *o, unsigned field, uint64_t at, size_t width) {
    uint64_t number = 0;
    return outline_read(o, at, &number, width) && outline_put_number(o, field, number);
}

static bool copy_text(outline *o, unsigned field, uint64_t at) {
    uint32_t size;
    return enter_vector(o, &at, &size) && outline_put_bytes(o, field, at, size);
}

static bool copy_table(outline *o, const slot *slots, uint64_t at);

static bool copy_message(outline *o, const slot *s, uint64_t at) {
    size_t start;
    if (!outline_begin(o, s->field, &start) ||
        !(s->kind == NAMES ? copy_text(o, NAME_FIELD, at) : copy_table(o, s->table, at)))
        return false;
    outline_end(o, start);
    return true;
}

static bool copy_item(outline *o, const slot *s, uint64_t at) {
    switch (s->kind) {
        case INT32: return copy_number(o, s->field, at, sizeof(int32_t));
        case INT64:
        case DIMS:
        case FEW_INT64S: return copy_number(o, s->field, at, sizeof(int64_t));
        case FLOAT:
        case FEW_FLOATS: return outline_put_float(o, s->field, at);
        case TEXT:
        case TEXTS: return copy_text(o, s->field, at);
        case MERGED_TABLE: return copy_table(o, s->table, at);
        default: return copy_message(o, s, at);
    }
}

static bool copy_vector(outline *o, const slot *s, uint64_t at, uint64_t width) {
    uint32_t count;
    if (!enter_vector(o, &at, &count)) return false;
    bool is_values = s->kind == FEW_BYTES || s->kind == FEW_FLOATS || s->kind == FEW_INT64S;
    if (is_values && count * width > OUTLINE_MOST_VALUE_BYTES) return true;
    if (s->kind == FEW_BYTES) return outline_put_bytes(o, s->field, at, count);
    for (uint32_t i = 0; i < count; i++)
        if (!copy_item(o, s, at + i * width)) return false;
    return true;
}

static bool copy_slot(outline *o, const slot *s, uint64_t table) {
    uint64_t at;
    if (s->kind == TENSOR_TYPE) {
        uint8_t choice = 0;
        if (!find_slot(o, table, s->index - 1, &at) || (at && !outline_read(o, at, &choice, 1)))
            return false;
        if (choice != IS_TENSOR) return true;
    }
    if (!find_slot(o, table, s->index, &at)) return false;
    if (!at) return true;
    switch (s->kind) {
        case FEW_BYTES: return copy_vector(o, s, at, 1);
        case DIMS:
        case FEW_INT64S: return copy_vector(o, s, at, sizeof(int64_t));
        case TEXTS:
        case NAMES:
        case FEW_FLOATS:
        case TABLES: return copy_vector(o, s, at, WORD);
        default: return copy_item(o, s, at);
    }
}

static bool copy_table(outline *o, const slot *slots, uint64_t at) {
    if (!follow(o, &at)) return false;
    for (const slot *s = slots; s->kind != END; s++)
        if (!copy_slot(o, s, at)) return false;
    return true;
}

bool ort_file_matches(outline *o) {
    char mark[WORD];
    return o->file_size >= WORD + sizeof mark && outline_read(o, WORD, mark, sizeof mark) &&
           memcmp(mark, "ORTM", sizeof mark) == 0;
}

bool ort_file_outline(outline *o) {
    return copy_table(o, session, 0);
}
