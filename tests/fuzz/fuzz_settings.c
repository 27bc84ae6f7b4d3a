/* Every file that a person or a model's maker writes: config.pbtxt, inferd.json, the hub's hints,
 * labels, API keys, --config, and the command line. The input is a folder, as in folder.h; "graph"
 * stands for the model, as in graph.h, "request" is the config in a request to load it, and
 * "arguments" has one a line.
 *
 * What is accepted is within its limits, and gives a model that can be described. Any photo lies on
 * its canvas, which is no larger than what is charged for. A text file reads the same with a byte
 * order mark, and as UTF-16. An ensemble, each of whose steps is that graph, can run to its end. */
#include <iconv.h>
#include <stdlib.h>

#include "base/text.h"
#include "config/ensemble_ports.h"
#include "config/model_folder.h"
#include "folder.h"
#include "fuzz.h"
#include "graph.h"
#include "server/access/keys.h"
#include "server/tasks/vision/fit.h"

static void check_fit(const image_settings *s) {
    static const image_size photos[] = {{1, 1}, {641, 480}, {3, 9000}, {IMAGE_MAX_SIDE, 2}};
    for (const image_size *photo = photos; photo < photos + COUNT_OF(photos); photo++) {
        image_size canvas = fit_canvas(s, *photo);
        placement place = fit_place(s, *photo, canvas);
        REQUIRE((uint64_t)canvas.width * canvas.height <=
                fit_most_pixels(s, (uint64_t)photo->width * photo->height));
        REQUIRE(!region_is_empty(placement_undo(place, canvas).from));
    }
}

static void check_flow(const pipeline_settings *p, size_t output_count) {
    bool *exists = xcalloc(p->tensor_count, sizeof *exists);
    for (size_t i = 0; i < p->tensor_count; i++)
        exists[i] = p->tensors[i].writer == NO_STEP;
    for (size_t round = 0; round < p->step_count; round++) {
        for (const pipeline_step *s = p->steps; s < p->steps + p->step_count; s++) {
            bool is_ready = true;
            for (size_t i = 0; i < s->inputs.count; i++)
                is_ready &= exists[s->inputs.items[i].tensor];
            for (size_t i = 0; is_ready && i < s->outputs.count; i++)
                exists[s->outputs.items[i].tensor] = true;
        }
    }
    REQUIRE(!memchr(exists, false, p->tensor_count));
    for (size_t i = 0; i < output_count; i++)
        REQUIRE(p->results[i] < p->tensor_count);
    free(exists);
}

static void check_pipeline(model *m) {
    const pipeline_settings *p = &m->info.settings.pipeline;
    model_info step = {.name = "step", .signature = m->info.signature};
    const model_info **steps = (const model_info **)xcalloc(p->step_count, sizeof(model_info *));
    signature_copy(&step.signature, &step.wire);
    for (size_t i = 0; i < p->step_count; i++) {
        REQUIRE(*p->steps[i].model && !strchr(p->steps[i].model, '/'));
        steps[i] = &step;
    }
    error err = {0};
    if (graph_declare(m) && p->kind == PIPELINE_ENSEMBLE) {
        check_flow(p, m->info.signature.outputs.count);
        REQUIRE(ensemble_check_ports(&m->info, steps, &err) || is_explained(&err));
    }
    model_info_free(&step);
    free((void *)steps);
}

/* Whatever number of classes it accepts, each has a character but the one blank. */
static void check_dictionary(const dictionary *d) {
    for (size_t classes = d->entries.count; classes < d->entries.count + 4; classes++) {
        if (!dictionary_check(d, classes, &(error){0})) continue;
        size_t blanks = 0;
        for (size_t i = 0; i < classes; i++)
            blanks += !dictionary_entry(d, classes, i);
        REQUIRE(blanks == 1);
    }
}

static void check_model(bytes graph) {
    static const options defaults = {.max_batch = 8, .queue_limit = 256};
    model m = {0};
    const model_settings *s = &m.info.settings;
    error err = {0};
    char *config = folder_find("request").data ? copy_text(folder_find("request")) : NULL;
    graph_read(graph, &m.info.signature);
    if (model_folder_read("model", config, &defaults, &m.info.settings, &err)) {
        REQUIRE(s->instances <= MAX_INSTANCES && s->max_batch >= 1 && s->max_batch <= MAX_BATCH);
        REQUIRE(s->queue_limit > 0 && (s->versions.latest > 0 || s->versions.named.size > 0));
        if (s->pipeline.kind != PIPELINE_NONE)
            check_pipeline(&m);
        else
            graph_learn(&m);
        if (m.info.recipe.takes_images) check_fit(&s->image);
        if (m.info.recipe.dictionary.entries.count > 0) check_dictionary(&m.info.recipe.dictionary);
    } else {
        REQUIRE(is_explained(&err));
    }
    graph_free(&m);
    free(config);
}

static void check_options(bytes lines) {
    char *text = copy_text(lines), *rest = text, *args[32] = {0};
    for (size_t i = 0; i + 1 < COUNT_OF(args); i++)
        args[i] = strsep(&rest, "\n");
    options o;
    error err = {0};
    if (options_parse(FOR_SERVE, args, &o, &err))
        REQUIRE(o.port <= UINT16_MAX && o.threads > 0 && o.max_body > 0 && o.max_batch > 0);
    else
        REQUIRE(is_explained(&err));
    options_free(&o);
    free(text);
}

static void check_keys(void) {
    key_set keys = {0};
    error err = {0};
    if (keys_read(&keys, "keys", &err))
        REQUIRE(keys.count > 0 && !keys_check(&keys, "Bearer ", &err));
    REQUIRE(is_explained(&err));
    keys_free(&keys);
}

static void check_saved_as(const char *encoding, bytes text) {
    buffer marked = {0}, file = {0}, again = {0};
    buffer_printf(&marked, "\xef\xbb\xbf%.*s", (int)text.size, text.data);
    buffer_puts(&file, "text\n");
    size_t room = 2 * marked.size;
    char *from = marked.data, *to = buffer_reserve(&file, room);
    iconv_t converter = iconv_open(encoding, "UTF-8");
    REQUIRE(iconv(converter, &from, &marked.size, &to, &room) == 0);
    iconv_close(converter);

    error err;
    folder_holds((bytes){file.data, (size_t)(to - file.data)});
    REQUIRE(text_file_read("text", &again, &err) && bytes_equal(buffer_view(&again), text));
    buffer_free(&marked);
    buffer_free(&file);
    buffer_free(&again);
}

static void check_text(void) {
    buffer file = {0};
    error err = {0};
    if (text_file_read("text", &file, &err)) {
        bytes text = buffer_view(&file);
        REQUIRE(utf8_valid(text) && !memchr(text.data, '\0', text.size));
        check_saved_as(text.size % 2 ? "UTF-16LE" : "UTF-16BE", text);
    } else {
        REQUIRE(is_explained(&err));
    }
    buffer_free(&file);
}

void fuzz_one(bytes input) {
    folder_holds(input);
    bytes graph = folder_find("graph"), arguments = folder_find("arguments");
    if (graph.data) check_model(graph);
    if (arguments.data) check_options(arguments);
    if (folder_find("keys").data) check_keys();
    if (folder_find("text").data) check_text();
}
