/* A detector's outputs, and the option `classes`. The input's sections are a graph, as in graph.h;
 * the list of classes; and bytes, which give the photo's size, each dynamic dimension, and then the
 * outputs' values over and over.
 *
 * The result is JSON, each mask's runs add up to the photo, and nothing stays charged. */
#include <math.h>
#include <stdlib.h>

#include "fuzz.h"
#include "graph.h"
#include "server/tasks/vision/canvas.h"
#include "server/tasks/vision/result.h"

enum { MOST_ELEMENTS = 1 << 14 };

static size_t charged;

REPLACES(request_charge, charge_anything);
bool charge_anything(request *r, size_t more, error *err) {
    (void)r, (void)err;
    charged += more;
    return true;
}

REPLACES(request_refund, refund);
void refund(request *r, size_t less) {
    (void)r;
    REQUIRE(less <= charged);
    charged -= less;
}

static double value_of(uint8_t byte, datatype type) {
    static const double odd[] = {NAN, INFINITY, -INFINITY, 1e30, -1e30, 1e-30};
    if (!datatype_is_float(type)) return byte % 2;
    if (byte < 200) return byte < 128 ? byte / 128.0 : byte - 136;
    return byte - 200U < COUNT_OF(odd) ? odd[byte - 200] : 0;
}

static bool make_output(const tensor_spec *spec, bytes *input, tensor *out) {
    size_t count;
    *out = (tensor){.type = spec->type, .shape = spec->shape};
    for (size_t axis = 0; axis < out->shape.rank; axis++)
        if (out->shape.dims[axis] == DYNAMIC) out->shape.dims[axis] = take_byte(input);
    if (!shape_count(&out->shape, &count) || count > MOST_ELEMENTS) return false;
    REQUIRE(out->type != TYPE_BYTES);
    void *data = xmalloc(out->size = count * datatype_width(out->type));
    for (size_t i = 0; i < count; i++) {
        uint8_t byte = input->size > 0 ? (uint8_t)input->data[i % input->size] : 0;
        tensor_store(out->type, data, i, value_of(byte, out->type));
    }
    out->data = data;
    return true;
}

static void check_masks(char *json, image_size photo) {
    static const char key[] = "\"counts\":[";
    for (char *at = json; (at = strstr(at, key));) {
        uint64_t total = 0;
        for (at += sizeof key - 2; *at != ']';)
            total += strtoull(at + 1, &at, 10);
        REQUIRE(total == (uint64_t)photo.width * photo.height);
    }
}

static void check_objects(const model_info *m, const photo_options *o, bytes input) {
    static request idle;
    tensor outputs[MOST_DETECTOR_OUTPUTS] = {0};
    photo_run run = {.model = m, .options = o, .outputs = outputs, .request = &idle};
    run.size.width = 1U + take_byte(&input);
    run.size.height = 1U + take_byte(&input);
    run.canvas = canvas_for(m, run.size);

    size_t places[MOST_DETECTOR_OUTPUTS], made = 0;
    size_t count = detector_list_outputs(&m->recipe.detector, o->masks, places);
    while (made < count &&
           make_output(&m->signature.outputs.items[places[made]], &input, &outputs[made]))
        made++;

    result objects = {0};
    error err = {0};
    if (made == count && result_make(TASK_DETECT, &run, &objects, &err)) {
        REQUIRE(is_json(buffer_view(&objects.data)));
        check_masks(buffer_text(&objects.data), run.size);
    } else {
        REQUIRE(made < count || is_explained(&err));
    }
    REQUIRE(charged == 0);
    buffer_free(&objects.data);
    while (made > 0)
        free((void *)outputs[--made].data);
}

void fuzz_one(bytes input) {
    model m = {0};
    pair_list given = {0};
    photo_options o;
    graph_read(take_section(&input), &m.info.signature);
    pairs_set(&given, bytes_of("classes"), take_section(&input));
    pairs_suggest(&given, "top", "20");
    if (graph_learn(&m) && photo_options_read(&given, TASK_DETECT, &o, &(error){0}) &&
        recipe_allows(&m.info.recipe, &m.info.settings.image, TASK_DETECT, &(error){0})) {
        o.masks = input.size % 8 > 0;
        check_objects(&m.info, &o, input);
    }
    pairs_free(&given);
    graph_free(&m);
}
