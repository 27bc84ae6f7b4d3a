/* How a model is fed text, and how its answer is read. text_recipe_builder.h works it out as the
 * model loads; from then on, it is constant. */
#pragma once

#include "base/pairs.h"
#include "config/text_file.h"
#include "config/text_settings.h"

/* What an input of the graph is given. */
typedef enum text_role {
    ROLE_NONE, /* nothing, since it is optional */
    ROLE_IDS,
    ROLE_MASK,
    ROLE_TYPES,
    ROLE_POSITIONS,
    ROLE_PAST, /* a decoder's cache, which is empty */
} text_role;

typedef enum text_scoring { SCORING_RAW, SCORING_SOFTMAX, SCORING_SIGMOID } text_scoring;

typedef struct text_recipe {
    bool takes_text;
    bool is_meant_for_text; /* even if it takes none, so `problem` is worth telling unasked */
    error cause;            /* why it takes none */
    error problem;          /* the same for a client, with what to send instead */
    text_task task;
    struct tokenizer *tokenizer; /* which the model owns */

    /* Feeding. */
    text_role *roles; /* one for each input */
    size_t ids;       /* the place of that input */
    size_t max_tokens;
    size_t fixed_length; /* of the graph's axis, or 0 */
    uint32_t pad_id, first_position;
    uint32_t vocabulary; /* how many ids the model knows, or 0 if nothing says */
    bool pads_start, cuts_start, lowers_case;
    char *prefix;      /* NULL if there is none */
    pair_list prompts; /* other prefixes, by name */

    /* Reading. */
    size_t output;
    size_t width; /* of a vector, or how many classes there are; 0 if only a run can show it */
    text_pooling poolings[POOLING_COUNT];
    size_t pooling_count; /* 0 if the graph pools */
    bool pools_prefix, normalize;
    uint32_t dimensions; /* to which its files cut a vector, or 0 */
    bool
        scales_uncut; /* as sentence-transformers does, which leaves such a vector shorter than 1 */
    text_scoring scoring; /* of classes; the softmax of one score is its sigmoid */
    bool is_activated;    /* the graph gives probabilities */
    line_list labels;     /* may be empty */
    size_t longest_label;

    /* By the keys of the text settings: each one's value as JSON, and where it is from. */
    pair_list values, origins;
} text_recipe;

/* Origins, beside the names of files. */
#define FROM_SETTINGS "inferd.json"
#define FROM_GRAPH "the graph"
#define TEXT_GUESS "a guess"

void text_recipe_note(text_recipe *r, const char *key, bytes json, const char *origin);
void text_recipe_note_string(text_recipe *r, const char *key, const char *text, const char *origin);
void text_recipe_free(text_recipe *r);

/* Whether the model can be asked for this, and if not, what to do. A reranker also classifies. */
bool text_recipe_allows(const text_recipe *r, text_task task, error *err);

/* A sentence that says what is guessed, and how to confirm it. False if nothing is. */
bool text_recipe_put_guess(buffer *out, const text_recipe *r);
/* The member "text" and perhaps "guess", or else perhaps "text_refusal", each after a comma. */
void text_recipe_put_json(buffer *out, const text_recipe *r);
