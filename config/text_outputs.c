#include "config/text_outputs.h"

#include <stdlib.h>

#include "base/text.h"
#include "config/hub_json.h"
#include "config/label_file.h"
#include "config/text_pooling.h"

#define POOLED_NAMES "sentence_embedding sentence_embeddings text_embeds dense_vecs"
#define TOKEN_NAMES "token_embeddings last_hidden_state"
#define SCORE_NAMES "logits probabilities probs scores"

/* No embedding is this narrow, and no set of tags this large. */
enum { MOST_GUESSED_CLASSES = 32, MOST_TAGS = 4096 };

static const tensor_spec *find_named(const spec_list *outputs, const char *names) {
    size_t index;
    for (bytes name; take_word(&names, " ", &name);)
        if (spec_find(outputs, name, &index)) return &outputs->items[index];
    return NULL;
}

static const tensor_spec *first_of_floats(const spec_list *outputs) {
    for (size_t i = 0; i < outputs->count; i++)
        if (datatype_is_float(outputs->items[i].type)) return &outputs->items[i];
    return NULL;
}

static bool is_by_token(const tensor_spec *spec) {
    return spec->shape.rank == 3;
}

static size_t width_of(const tensor_spec *spec) {
    if (spec->any_rank) return 0;
    return spec->shape.rank < 2 ? 1 : (size_t)MAX(spec->shape.dims[spec->shape.rank - 1], 0);
}

static void read_labels(const model_settings *settings, line_list *out) {
    for (size_t i = 0; i < settings->labels.count; i++)
        line_list_set(out, i, bytes_of(settings->labels.items[i]));
    char *names = json_dumps(json_object_get(settings->text_folder.config, "id2label"), 0);
    if (names && out->count == 0) labels_from_literal(names, out);
    free(names);
}

static text_task task_of_scores(const tensor_spec *scores, const text_folder *files,
                                size_t labels) {
    if (is_by_token(scores) ||
        (scores->any_rank && text_folder_is_for(files, "ForTokenClassification")))
        return TEXT_ENTITIES;
    return (width_of(scores) ? width_of(scores) : labels) == 1 ? TEXT_RERANK : TEXT_CLASSIFY;
}

/* `architectures` tells only what the checkpoint was trained as, so an output's name goes first. */
static const char *find_task(const spec_list *outputs, const tensor_spec *first,
                             const model_settings *settings, text_recipe *r) {
    const text_folder *files = &settings->text_folder;
    const tensor_spec *scores = find_named(outputs, SCORE_NAMES);
    size_t width = width_of(first);
    if ((r->task = settings->text.task) != TEXT_AUTO) return FROM_SETTINGS;

    r->task = TEXT_EMBED;
    if (find_named(outputs, POOLED_NAMES) || (!scores && find_named(outputs, TOKEN_NAMES)))
        return FROM_GRAPH;
    if (!scores && (strcasestr(first->name, "embed") || strcasestr(first->name, "hidden") ||
                    strcasestr(first->name, "pool")))
        return FROM_GRAPH;
    if (!scores && files->pooling) return POOLING_CONFIG;
    bool is_labelled = width > 0 && width == r->labels.count;
    bool is_narrow = width > 0 && width <= MOST_GUESSED_CLASSES && !is_by_token(first);
    bool is_classifier = text_folder_is_for(files, "Classification");
    if (!scores && !is_labelled && !is_narrow && !(is_classifier && width == 0)) return TEXT_GUESS;

    r->task = task_of_scores(scores ? scores : first, files, r->labels.count);
    return scores ? FROM_GRAPH : is_classifier ? MODEL_CONFIG : TEXT_GUESS;
}

/* Only the tokens' vectors can be pooled in another way than the graph's. */
static const tensor_spec *choose_output(const spec_list *outputs, const model_settings *settings,
                                        const text_recipe *r) {
    if (r->task != TEXT_EMBED) return find_named(outputs, SCORE_NAMES);
    const tensor_spec *pooled = find_named(outputs, POOLED_NAMES),
                      *tokens = find_named(outputs, TOKEN_NAMES);
    bool pools_otherwise = settings->text.pooling != POOLING_AUTO || !r->pools_prefix;
    return pooled && !(tokens && pools_otherwise) ? pooled : tokens;
}

static bool check_shape(const tensor_spec *spec, const text_recipe *r, error *err) {
    size_t rank = spec->shape.rank;
    bool fits = r->task == TEXT_EMBED      ? rank == 2 || rank == 3
                : r->task == TEXT_ENTITIES ? rank == 3
                : r->task == TEXT_RERANK   ? (rank == 1 || rank == 2) && width_of(spec) <= 2
                                           : rank == 1 || rank == 2;
    return (datatype_is_float(spec->type) && (fits || spec->any_rank)) ||
           error_set(err, ERR_INVALID,
                     "its output '%.60s' is %s %s, which does not suit the task '%s'", spec->name,
                     datatype_name(spec->type), shape_text(&spec->shape).text,
                     text_task_names[r->task]);
}

static bool predicts_words(const tensor_spec *spec, const text_folder *files,
                           const text_recipe *r) {
    if (r->labels.count > 0 && r->labels.count == r->width) return false;
    if (r->task == TEXT_EMBED && strcmp(spec->name, "logits") != 0) return false;
    return is_by_token(spec) &&
           (r->width > MOST_TAGS || (r->width > 0 && r->width == r->vocabulary) ||
            (r->width == 0 && text_folder_is_for(files, "LM")));
}

static text_scoring choose_scoring(const text_folder *files) {
    const char *problem = hub_text(files->config, "problem_type");
    return strcmp(problem, "regression") == 0                   ? SCORING_RAW
           : strcmp(problem, "multi_label_classification") == 0 ? SCORING_SIGMOID
                                                                : SCORING_SOFTMAX;
}

static bool check_labels(const tensor_spec *spec, const model_settings *settings,
                         const text_recipe *r, error *err) {
    size_t count = r->labels.count;
    if (count == 0)
        return r->task != TEXT_ENTITIES ||
               error_set(err, ERR_INVALID,
                         "its tags have no names; add labels.txt, or config.json with id2label");
    bool is_either_or = r->width == 1 && count == 2;
    return r->width == 0 || r->width == count || is_either_or ||
           error_set(err, ERR_INVALID, "%s has %zu label%s, but its output '%.60s' is %s",
                     settings->labels.count > 0 ? "labels.txt" : MODEL_CONFIG, count, plural(count),
                     spec->name, shape_text(&spec->shape).text);
}

bool text_outputs_read(const spec_list *outputs, const operator_summary *operators,
                       const model_settings *settings, text_recipe *r, error *err) {
    const text_folder *files = &settings->text_folder;
    const tensor_spec *first = first_of_floats(outputs);
    if (!first) return error_set(err, ERR_INVALID, "none of its outputs holds floats");
    if (find_named(outputs, "start_logits"))
        return error_set(err, ERR_INVALID,
                         "it finds answers in a passage, which is no task of inferd's");

    read_labels(settings, &r->labels);
    const char *origin = find_task(outputs, first, settings, r);
    text_recipe_note_string(r, "task", text_task_names[r->task], origin);
    const tensor_spec *named = choose_output(outputs, settings, r), *spec = named ? named : first;
    r->output = (size_t)(spec - outputs->items);
    r->width = width_of(spec);
    if (predicts_words(spec, files, r))
        return error_set(err, ERR_INVALID,
                         "its output '%.60s' scores each word of a vocabulary; for embeddings, "
                         "export it for feature extraction",
                         spec->name);
    if (!check_shape(spec, r, err)) return false;
    if (r->task == TEXT_EMBED) {
        bool is_pooled =
            spec->any_rank ? spec == find_named(outputs, POOLED_NAMES) : !is_by_token(spec);
        line_list_free(&r->labels);
        return text_pooling_read(spec->name, is_pooled, settings, r, err);
    }
    for (size_t i = 0; i < r->labels.count; i++)
        r->longest_label = MAX(r->longest_label, strlen(r->labels.items[i]));
    r->scoring = choose_scoring(files);
    r->is_activated = operators_end_in_any(operators, spec->name, "Softmax Sigmoid");
    return check_labels(spec, settings, r, err);
}
