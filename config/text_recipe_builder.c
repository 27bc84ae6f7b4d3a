#include "config/text_recipe_builder.h"

#include <stdio.h>

#include "base/text.h"
#include "config/hub_json.h"
#include "config/text_inputs.h"
#include "config/text_outputs.h"

/* These count positions from the padding id up, so two of their 514 are never used. */
#define COUNT_FROM_PADDING                                                                         \
    "roberta xlm-roberta xlm-roberta-xl roberta-prelayernorm camembert mpnet longformer "          \
    "data2vec-text ibert luke xmod"

enum { USUAL_LIMIT = 512, MOST_PROMPTS = 1024 };

static bool check_tokenizer(const text_folder *files, error *err) {
    if (files->problem.kind != ERR_NONE) {
        *err = files->problem;
        return false;
    }
    if (files->other_vocabulary)
        return error_set(err, ERR_INVALID,
                         "its folder has %s, but no tokenizer.json; transformers writes one with "
                         "AutoTokenizer.from_pretrained(FOLDER).save_pretrained(FOLDER)",
                         files->other_vocabulary);
    return files->tokenizer || error_set(err, ERR_INVALID,
                                         "its folder has no tokenizer.json; if it was pulled, get "
                                         "that with 'inferd pull --add-missing'");
}

static uint32_t first_position(const json_t *config) {
    if (!words_include(COUNT_FROM_PADDING, bytes_of(hub_text(config, "model_type")))) return 0;
    bool has_pad_id = json_is_number(json_object_get(config, "pad_token_id"));
    return 1 + (has_pad_id ? text_folder_count(config, "pad_token_id") : 1);
}

static bool says_left(const json_t *file, const char *key) {
    return strcmp(hub_text(file, key), "left") == 0;
}

static void read_habits(const text_folder *files, text_recipe *r) {
    r->vocabulary = text_folder_count(files->config, "vocab_size");
    if (r->vocabulary && r->pad_id >= r->vocabulary) r->pad_id = 0;
    r->first_position = first_position(files->config);
    r->pads_start = says_left(files->tokenizer_config, "padding_side");
    r->cuts_start = says_left(files->tokenizer_config, "truncation_side");
    r->lowers_case = json_is_true(json_object_get(files->encoder, "do_lower_case"));
    r->pools_prefix = !json_is_false(json_object_get(files->pooling, "include_prompt"));
}

static const char *find_limit(const text_folder *files, text_recipe *r) {
    size_t positions = text_folder_count(files->config, "max_position_embeddings");
    const struct {
        size_t tokens;
        const char *origin;
    } limits[] = {
        {text_folder_count(files->encoder, "max_seq_length"), files->encoder_name},
        {text_folder_count(files->tokenizer_config, "model_max_length"), TOKENIZER_CONFIG},
        {positions - MIN(positions, r->first_position), MODEL_CONFIG},
        {text_folder_count(files->config, "n_positions"), MODEL_CONFIG},
        {r->fixed_length, FROM_GRAPH},
    };
    const char *origin = NULL;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        size_t tokens = limits[i].tokens;
        if (tokens == 0 || tokens > MOST_TOKENS || (origin && tokens >= r->max_tokens)) continue;
        r->max_tokens = tokens;
        origin = limits[i].origin;
    }
    if (!origin) r->max_tokens = USUAL_LIMIT;
    return origin ? origin : TEXT_GUESS;
}

static bool read_limit(const model_settings *settings, size_t template_size, text_recipe *r,
                       error *err) {
    r->max_tokens = settings->text.max_tokens;
    const char *origin = r->max_tokens ? FROM_SETTINGS : find_limit(&settings->text_folder, r);
    char number[24];
    snprintf(number, sizeof number, "%zu", r->max_tokens);
    text_recipe_note(r, "max_tokens", bytes_of(number), origin);
    if (r->fixed_length && r->max_tokens > r->fixed_length)
        return error_set(err, ERR_INVALID, "\"max_tokens\" is %zu, but its inputs hold only %zu",
                         r->max_tokens, r->fixed_length);
    return r->max_tokens > template_size ||
           error_set(err, ERR_INVALID,
                     "its limit of %zu token%s, from %s, leaves no room for text beside the "
                     "tokenizer's own %zu",
                     r->max_tokens, plural(r->max_tokens), origin, template_size);
}

static bool read_prompts(const model_settings *settings, text_recipe *r, error *err) {
    json_t *prompts = json_object_get(settings->text_folder.prompts, "prompts");
    if (json_object_size(prompts) > MOST_PROMPTS)
        return error_set(err, ERR_INVALID, PROMPTS_FILE " may have up to %d prompts", MOST_PROMPTS);
    for (void *at = json_object_iter(prompts); at; at = json_object_iter_next(prompts, at)) {
        const char *text = json_string_value(json_object_iter_value(at));
        if (text && strlen(text) > LONGEST_PREFIX)
            return error_set(err, ERR_INVALID, "a prompt in " PROMPTS_FILE " has over %d bytes",
                             LONGEST_PREFIX);
        pairs_suggest(&r->prompts, json_object_iter_key(at), text ? text : "");
    }
    const char *usual = hub_text(settings->text_folder.prompts, "default_prompt_name");
    const char *prefix = settings->text.prefix;
    if (!prefix && *usual && !(prefix = pairs_find(&r->prompts, bytes_of(usual))))
        return error_set(err, ERR_INVALID,
                         PROMPTS_FILE " has no prompt '%.40s', which it names as the default",
                         usual);
    if (!prefix) return true;
    r->prefix = xstrdup(prefix);
    text_recipe_note_string(r, "prefix", prefix,
                            settings->text.prefix ? FROM_SETTINGS : PROMPTS_FILE);
    return true;
}

void text_recipe_work_out(model_info *m, size_t template_size, size_t pair_template_size) {
    const model_settings *settings = &m->settings;
    const text_folder *files = &settings->text_folder;
    text_recipe *r = &m->text;
    if (model_keeps_sequences(m)) {
        error_format(&r->problem, ERR_INVALID,
                     "it keeps state between the requests of a sequence, and takes no text; send "
                     "tensors to its /infer");
        r->cause = r->problem;
        return;
    }
    if (m->recipe.takes_images && m->recipe.problem.kind == ERR_NONE) {
        error_format(&r->problem, ERR_INVALID,
                     "it takes photos, and no text; send an image file to its /%s",
                     image_task_names[settings->image.task]);
        r->cause = r->problem;
        return;
    }
    r->is_meant_for_text = !m->recipe.takes_images && (files->tokenizer || settings->text_object ||
                                                       text_inputs_have_ids(&m->signature.inputs));
    error *err = &r->cause;
    read_habits(files, r);
    r->takes_text =
        check_tokenizer(files, err) && text_inputs_read(&m->signature.inputs, r, err) &&
        text_outputs_read(&m->signature.outputs, &m->operators, settings, r, err) &&
        read_limit(settings, r->task == TEXT_RERANK ? pair_template_size : template_size, r, err) &&
        read_prompts(settings, r, err);
    if (!r->takes_text)
        error_format(&r->problem, ERR_INVALID, "it takes no text: %.400s; %s tensors to its /infer",
                     err->text, r->is_meant_for_text ? "meanwhile, send" : "send");
}
