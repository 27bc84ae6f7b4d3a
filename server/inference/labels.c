#include "server/inference/labels.h"

#include "base/json_write.h"

void label_put(buffer *out, const line_list *labels, size_t index) {
    if (index < labels->count && *labels->items[index])
        json_put_string(out, bytes_of(labels->items[index]));
    else
        buffer_printf(out, "\"%zu\"", index);
}

void label_put_members(buffer *out, const line_list *labels, size_t index) {
    buffer_printf(out, "\"index\":%zu,\"label\":", index);
    label_put(out, labels, index);
}
