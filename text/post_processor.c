#include "text/post_processor.h"

#include "text/vocabulary.h"

static void fill(token_template *t, const template_slot *slots, size_t count) {
    memcpy(t->slots, slots, count * sizeof *slots);
    t->count = count;
}

static int32_t read_id(component *c, json_t *id) {
    json_int_t number = json_integer_value(id);
    if (json_is_integer(id) && number >= 0 && number < MAX_TOKEN_IDS) return (int32_t)number;
    component_fail(c, ERR_INVALID, "a token's id must be from 0 to %d", MAX_TOKEN_IDS - 1);
    return 0;
}

/* Given as [text, id]. */
static template_slot read_mark(component *c, const char *key) {
    return (template_slot){read_id(c, json_array_get(component_list(c, key), 1)), 0};
}

static void read_trimming(post_processor *p, component *c) {
    bool keeps_first_space = component_flag(c, "add_prefix_space", true);
    if (!component_flag(c, "trim_offsets", true)) return;
    if (p->trims_offsets) component_fail(c, ERR_UNSUPPORTED, "trimming twice is not supported");
    p->trims_offsets = true;
    p->keeps_first_space = keeps_first_space;
}

static void read_bert(post_processor *p, component *c) {
    template_slot cls = read_mark(c, "cls"), sep = read_mark(c, "sep");
    template_slot slots[] = {cls, {SLOT_FIRST, 0}, sep, {SLOT_SECOND, 1}, {sep.id, 1}};
    fill(&p->single, slots, 3);
    fill(&p->pair, slots, COUNT_OF(slots));
}

static void read_roberta(post_processor *p, component *c) {
    template_slot cls = read_mark(c, "cls"), sep = read_mark(c, "sep");
    template_slot slots[] = {cls, {SLOT_FIRST, 0}, sep, sep, {SLOT_SECOND, 0}, sep};
    fill(&p->single, slots, 3);
    fill(&p->pair, slots, COUNT_OF(slots));
    read_trimming(p, c);
}

static void add_slot(token_template *t, component *c, int32_t id, json_t *item) {
    json_int_t type_id = json_integer_value(json_object_get(item, "type_id"));
    if (type_id < 0 || type_id > UINT16_MAX)
        component_fail(c, ERR_INVALID, "a type_id must be from 0 to %d", UINT16_MAX);
    else if (t->count == MAX_TEMPLATE_SLOTS)
        component_fail(c, ERR_TOO_LARGE, "a template has more than %d parts", MAX_TEMPLATE_SLOTS);
    else
        t->slots[t->count++] = (template_slot){id, (uint16_t)type_id};
}

static const char *name_of(json_t *item) {
    const char *name = json_string_value(json_object_get(item, "id"));
    return name ? name : "";
}

static void read_template(token_template *t, component *c, json_t *specials, bool is_pair) {
    const char *key = is_pair ? "pair" : "single";
    json_t *list = component_list(c, key);
    size_t firsts = 0, seconds = 0;
    for (size_t i = 0; i < json_array_size(list) && !c->failed; i++) {
        json_t *text = json_object_get(json_array_get(list, i), "Sequence");
        json_t *special = json_object_get(json_array_get(list, i), "SpecialToken");
        json_t *ids = json_object_get(json_object_get(specials, name_of(special)), "ids");
        if (text) {
            bool is_first = strcmp(name_of(text), "A") == 0;
            firsts += is_first;
            seconds += !is_first;
            add_slot(t, c, is_first ? SLOT_FIRST : SLOT_SECOND, text);
        } else if (!json_is_array(ids)) {
            component_fail(c, ERR_INVALID, "'special_tokens' lacks '%.60s'", name_of(special));
        } else {
            for (size_t j = 0; j < json_array_size(ids); j++)
                add_slot(t, c, read_id(c, json_array_get(ids, j)), special);
        }
    }
    if (firsts != 1 || seconds != is_pair)
        component_fail(c, ERR_UNSUPPORTED, "'%s' is supported only with each of its texts once",
                       key);
}

static void read_one(component *c, void *into) {
    post_processor *p = into;
    if (component_is(c, "ByteLevel")) {
        component_take(c, "use_regex"); /* only a pre-tokenizer obeys it */
        read_trimming(p, c);
    } else if (p->single.count > 0) {
        component_fail(c, ERR_UNSUPPORTED, "it is not supported after a template");
    } else if (component_is(c, "BertProcessing")) {
        read_bert(p, c);
    } else if (component_is(c, "RobertaProcessing")) {
        read_roberta(p, c);
    } else if (component_is(c, "TemplateProcessing")) {
        json_t *specials = component_take(c, "special_tokens");
        read_template(&p->single, c, specials, false);
        read_template(&p->pair, c, specials, true);
    } else {
        component_refuse(c);
    }
}

bool post_processor_read(post_processor *p, json_t *json, error *err) {
    if (!component_read_each(json, "post_processor", "processors", read_one, p, err)) return false;
    if (p->single.count > 0) return true;
    static const template_slot plain[] = {{SLOT_FIRST, 0}, {SLOT_SECOND, 1}};
    fill(&p->single, plain, 1);
    fill(&p->pair, plain, COUNT_OF(plain));
    return true;
}
