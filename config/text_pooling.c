#include "config/text_pooling.h"

#define MODE "pooling_mode"

/* The first module that is not of one of these types. */
static const char *find_other_module(const json_t *modules) {
    static const char *const known[] = {"Transformer", "Pooling", "Normalize", "Dropout"};
    for (size_t i = 0; i < json_array_size(modules); i++) {
        const char *type = text_folder_module_type(json_array_get(modules, i));
        size_t k = 0;
        while (k < COUNT_OF(known) && strcmp(type, known[k]) != 0)
            k++;
        if (k == COUNT_OF(known)) return type;
    }
    return NULL;
}

static bool add_mode(const char *name, text_recipe *r, error *err) {
    text_pooling mode = name ? pooling_find(name) : POOLING_AUTO;
    if (mode == POOLING_AUTO || r->pooling_count == COUNT_OF(r->poolings))
        return error_set(err, ERR_INVALID,
                         POOLING_CONFIG
                         " asks for the pooling '%.40s', which inferd does not know; "
                         "set \"pooling\" under \"text\" in its inferd.json",
                         name ? name : "");
    r->poolings[r->pooling_count++] = mode;
    return true;
}

/* Older files have a switch for each, whose order in the file means nothing. */
static bool read_switches(json_t *file, text_recipe *r, error *err) {
    for (text_pooling mode = POOLING_AUTO; mode < POOLING_COUNT; mode++) {
        for (void *at = json_object_iter(file); at; at = json_object_iter_next(file, at)) {
            const char *key = json_object_iter_key(at);
            if (json_is_true(json_object_iter_value(at)) &&
                bytes_start_with(bytes_of(key), bytes_of(MODE "_")) &&
                pooling_find(key + sizeof MODE) == mode && !add_mode(key + sizeof MODE, r, err))
                return false;
        }
    }
    return true;
}

static bool read_modes(json_t *file, text_recipe *r, error *err) {
    const json_t *modes = json_object_get(file, MODE);
    if (json_is_string(modes)) return add_mode(json_string_value(modes), r, err);
    for (size_t i = 0; i < json_array_size(modes); i++)
        if (!add_mode(json_string_value(json_array_get(modes, i)), r, err)) return false;
    return r->pooling_count > 0 || read_switches(file, r, err);
}

static bool choose_poolings(const model_settings *settings, text_recipe *r, error *err) {
    const text_folder *files = &settings->text_folder;
    const char *origin = POOLING_CONFIG;
    if (settings->text.pooling != POOLING_AUTO) {
        origin = FROM_SETTINGS;
        r->poolings[r->pooling_count++] = settings->text.pooling;
    } else if (!read_modes(files->pooling, r, err)) {
        return false;
    } else if (r->pooling_count == 0) {
        origin = TEXT_GUESS;
        r->poolings[r->pooling_count++] =
            text_folder_is_for(files, "ForCausalLM") ? POOLING_LAST : POOLING_MEAN;
    }
    buffer names = {0};
    for (size_t i = 0; i < r->pooling_count; i++)
        buffer_printf(&names, "%s%s", i > 0 ? "+" : "", pooling_names[r->poolings[i]]);
    text_recipe_note_string(r, "pooling", buffer_text(&names), origin);
    buffer_free(&names);
    r->width *= r->pooling_count;
    return true;
}

static void choose_scaling(const model_settings *settings, bool is_pooled, text_recipe *r) {
    const json_t *modules = settings->text_folder.modules;
    const char *origin = modules ? MODULES_FILE : is_pooled ? FROM_GRAPH : TEXT_GUESS;
    for (size_t i = 0; i < json_array_size(modules); i++)
        r->normalize |=
            strcmp(text_folder_module_type(json_array_get(modules, i)), "Normalize") == 0;
    if (settings->text.normalize != SWITCH_AUTO) {
        origin = FROM_SETTINGS;
        r->normalize = settings->text.normalize == SWITCH_ON;
    }
    r->scales_uncut = settings->text.normalize == SWITCH_AUTO;
    text_recipe_note(r, "normalize", bytes_of(r->normalize ? "true" : "false"), origin);
}

bool text_pooling_read(const char *output, bool is_pooled, const model_settings *settings,
                       text_recipe *r, error *err) {
    const char *other = find_other_module(settings->text_folder.modules);
    if (other && strcmp(output, "sentence_embedding") != 0)
        return error_set(err, ERR_INVALID,
                         MODULES_FILE
                         " has a '%.40s' module, which its output '%.60s' has not been "
                         "through; export the whole model, with an output 'sentence_embedding'",
                         other, output);
    if (is_pooled && settings->text.pooling != POOLING_AUTO)
        return error_set(err, ERR_INVALID,
                         "its output '%.60s' is pooled already, so remove \"pooling\" from its "
                         "inferd.json",
                         output);
    if (is_pooled)
        text_recipe_note_string(r, "pooling", "auto", FROM_GRAPH);
    else if (!choose_poolings(settings, r, err))
        return false;
    choose_scaling(settings, is_pooled, r);
    r->dimensions = text_folder_count(settings->text_folder.prompts, "truncate_dim");
    return true;
}
