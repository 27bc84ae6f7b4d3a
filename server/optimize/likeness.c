#include "server/optimize/likeness.h"

#include <stdlib.h>

/* Takes over both texts. */
static void note(pair_list *facts, char *key, char *value) {
    pairs_set(facts, bytes_of(key), bytes_of(value));
    free(key);
    free(value);
}

static void note_whether(pair_list *facts, const char *what, bool is_so) {
    note(facts, xasprintf("whether %s", what), xstrdup(is_so ? "yes" : "no"));
}

static void note_specs(pair_list *facts, const char *noun, const spec_list *specs) {
    for (size_t i = 0; i < specs->count; i++) {
        const tensor_spec *s = &specs->items[i];
        if (s->presence != DEFAULTED)
            note(facts, xasprintf("%s %zu", noun, i + 1),
                 xasprintf("'%s', %s %s", s->name, datatype_name(s->type),
                           shape_text(&s->shape).text));
    }
}

static void note_settings(pair_list *facts, const char *group, const pair_list *settings) {
    for (size_t i = 0; i < settings->count; i++)
        note(facts, xasprintf("the %s setting '%s'", group, settings->keys[i]),
             xstrdup(settings->values[i]));
}

static void list_facts(const model_info *m, pair_list *facts) {
    const recipe *r = &m->recipe;
    note_specs(facts, "input", &m->wire.inputs);
    note_specs(facts, "output", &m->wire.outputs);
    note(facts, xstrdup("its family"), xstrdup(r->family ? r->family : "none"));
    note_settings(facts, "image", &m->settings.image.texts);
    note_settings(facts, "text", &m->text.values);
    note_whether(facts, "it has a task for photos", r->takes_images && r->problem.kind == ERR_NONE);
    note_whether(facts, "it takes text", m->text.takes_text);
    note_whether(facts, "its scores are logits", r->ends_in_linear_layer);
    note_whether(facts, "its scores are probabilities", m->text.is_activated);
    note(facts, xstrdup("the number of its labels"),
         xasprintf("%zu", m->settings.labels.count + m->text.labels.count));
}

static bool check_among(const pair_list *keys, const pair_list facts[2], error *err) {
    for (size_t i = 0; i < keys->count; i++) {
        const char *before = pairs_find(&facts[0], bytes_of(keys->keys[i]));
        const char *after = pairs_find(&facts[1], bytes_of(keys->keys[i]));
        if (!before || !after || strcmp(before, after) != 0)
            return error_set(err, ERR_UNSUPPORTED, "%s would change from %s to %s", keys->keys[i],
                             before ? before : "nothing", after ? after : "nothing");
    }
    return true;
}

static bool check_batching(const model_info *original, const model_info *copy, error *err) {
    return original->coupling || original->rows_coupled ||
           (!copy->coupling && !copy->rows_coupled) ||
           error_set(err, ERR_UNSUPPORTED, "its requests could no longer share a run, since %s",
                     copy->coupling ? copy->coupling : "that changes their answers");
}

bool likeness_check(const model_info *original, const model_info *copy, error *err) {
    pair_list facts[2] = {0};
    list_facts(original, &facts[0]);
    list_facts(copy, &facts[1]);
    bool ok = check_batching(original, copy, err) && check_among(&facts[0], facts, err) &&
              check_among(&facts[1], facts, err);
    pairs_free(&facts[0]);
    pairs_free(&facts[1]);
    return ok || error_within(err, "the result would not be served as the original is");
}
