#include "server/api/text_form.h"

#include <stdlib.h>

#include "config/setting.h"
#include "image/decode.h"

#define AT(field) offsetof(text_options, field)
#define FOR(task) (1U << TEXT_##task)

enum {
    LONGEST_OPTION = 256,
    EVERY_TASK = FOR(EMBED) | FOR(CLASSIFY) | FOR(ENTITIES) | FOR(RERANK)
};

typedef struct text_options {
    text_order order;
    text_form form;
    bool truncates;
    char *prompt_name;
} text_options;

static const struct text_option {
    setting setting;
    unsigned tasks;
} text_option_table[] = {
    {{"truncate", SETTING_SWITCH, .at = AT(truncates)}, EVERY_TASK},
    {{"truncation_direction", SETTING_CHOICE, AT(order.cut), .choices = "auto|right|left"},
     EVERY_TASK},
    {{"prompt_name", SETTING_TEXT, .at = AT(prompt_name)}, EVERY_TASK | FOR(AUTO)},
    {{"normalize", SETTING_CHOICE, AT(order.normalize), .choices = SWITCH_CHOICES}, FOR(EMBED)},
    {{"dimensions", SETTING_COUNT, AT(order.dimensions), .min = 1}, FOR(EMBED)},
    {{"raw_scores", SETTING_SWITCH, .at = AT(order.raw_scores)}, FOR(CLASSIFY) | FOR(RERANK)},
    {{"top", SETTING_COUNT, AT(form.top), .min = 1}, FOR(CLASSIFY)},
    {{"top_n", SETTING_COUNT, AT(form.top), .min = 1}, FOR(RERANK)},
    {{"return_documents", SETTING_SWITCH, .at = AT(form.returns_documents)}, FOR(RERANK)},
};

/* Where in the items one member of the body has put its texts. */
typedef struct member {
    size_t first, count;
    bool is_list;
} member;

typedef struct reader {
    text_call *call;
    json_reader *json;
    const text_syntax *syntax;
    text_options options;
    member texts, pairs;
    bytes query;
    bool has_image;
} reader;

static const setting *find_option(text_task task, bytes name) {
    for (size_t i = 0; i < COUNT_OF(text_option_table); i++)
        if (text_option_table[i].tasks & 1U << task &&
            bytes_are(name, text_option_table[i].setting.name))
            return &text_option_table[i].setting;
    return NULL;
}

static bool set_option(reader *r, const setting *option, bytes value) {
    if (value.size > LONGEST_OPTION)
        return json_fail(r->json, "'%s' is over the limit of %d bytes for an option", option->name,
                         LONGEST_OPTION);
    if (memchr(value.data, '\0', value.size))
        return json_fail(r->json, "'%s' holds a NUL", option->name);
    char *text = xstrndup(value.data, value.size);
    bool ok = setting_parse(option, text, &r->options, r->json->err) ||
              error_within(r->json->err, "'%s'", option->name);
    free(text);
    return ok || json_abandon(r->json);
}

static void read_query(reader *r) {
    pair_list *query = &r->call->query;
    for (size_t i = 0; i < query->count && !r->json->failed; i++) {
        const setting *option = find_option(r->options.order.task, bytes_of(query->keys[i]));
        if (option)
            set_option(r, option, bytes_of(query->values[i]));
        else
            ignored_add(&r->call->ignored, bytes_of(query->keys[i]));
    }
    pairs_free(query);
}

static void read_option(reader *r, const setting *option) {
    json_reader *json = r->json;
    bool is_string = json_peek(json) == '"';
    bytes value = {.data = json->at};
    if (is_string || option->type == SETTING_TEXT)
        json_read_string(json, "'prompt_name'", &value);
    else if (json_skip(json))
        value.size = (size_t)(json->at - value.data);
    if (!json->failed) set_option(r, option, value);
}

static void read_member(reader *r, bytes key, member *out) {
    char what[32];
    snprintf(what, sizeof what, "'%.*s'", BYTES_ARG(key));
    text_call *t = r->call;
    if (out->count > 0) {
        json_fail_with(r->json, "%s is given twice", what);
        return;
    }
    out->first = text_call_count(t);
    if (r->options.order.task == TEXT_RERANK)
        text_call_read_documents(t, r->json, what);
    else
        text_call_read_texts(t, r->json, what, &out->is_list);
    out->count = text_call_count(t) - out->first;
}

static void read_model_name(reader *r) {
    bytes *name = &r->call->model_name;
    if (!json_read_string(r->json, "'model'", name)) return;
    if (name->size > LONGEST_OPTION)
        json_fail_with(r->json, "'model' is over the limit of %d bytes", LONGEST_OPTION);
    else if (memchr(name->data, '\0', name->size))
        json_fail_with(r->json, "'model' holds a NUL");
}

static void read_value(reader *r, bytes key) {
    text_task task = r->options.order.task;
    const setting *option = find_option(task, key);
    if (r->syntax->read_member && r->syntax->read_member(r->call, r->json, key)) return;
    if (option) {
        read_option(r, option);
    } else if (bytes_are(key, r->syntax->texts)) {
        read_member(r, key, &r->texts);
    } else if (bytes_are(key, "model") && !strstr(r->call->call->route->pattern, MODEL)) {
        read_model_name(r);
    } else if (task == TEXT_CLASSIFY && bytes_are(key, "text_pair") && !r->syntax->read_member) {
        read_member(r, key, &r->pairs);
    } else if (task == TEXT_RERANK && bytes_are(key, "query")) {
        if (r->query.data) json_fail_with(r->json, "'query' is given twice");
        json_read_string(r->json, "'query'", &r->query);
    } else {
        r->has_image |= bytes_start_with(key, bytes_of("image")) || bytes_are(key, "file");
        ignored_add(&r->call->ignored, key);
        json_skip(r->json);
    }
}

/* Either member may have come first, so both were read as plain texts. */
static bool join_pairs(reader *r) {
    if (r->pairs.count != r->texts.count || r->pairs.is_list != r->texts.is_list)
        return json_fail(r->json,
                         "'text' and 'text_pair' must be two strings, or lists of one length");
    text_item *items = (text_item *)r->call->items.data;
    for (size_t i = 0; i < r->texts.count; i++)
        items[i] = (text_item){items[r->texts.first + i].first, items[r->pairs.first + i].first};
    r->call->items.size = r->texts.count * sizeof *items;
    return true;
}

static bool fail_photo(json_reader *json, const char *example) {
    return json_fail(json, "this model takes text, and no photo or file; send JSON such as %s",
                     example);
}

static bool check_start(json_reader *json, const char *example) {
    bytes sent = {json->start, (size_t)(json->end - json->start)};
    if (json_peek(json) == '{' || json_is_utf16(json)) return true;
    return image_is_recognised(sent) || bytes_start_with(sent, bytes_of("--"))
               ? fail_photo(json, example)
               : json_fail(json, "the body must be a JSON object, such as %s", example);
}

static bool check_members(reader *r, const char *example) {
    bool lacks_query = r->options.order.task == TEXT_RERANK && !r->query.data;
    bool lacks_texts = text_call_count(r->call) == r->pairs.count;
    if (lacks_texts && r->has_image) return fail_photo(r->json, example);
    if (lacks_texts || lacks_query)
        return json_fail(r->json, "the JSON has no \"%s\"; send it as %s",
                         lacks_query ? "query" : r->syntax->texts, example);
    return r->pairs.count == 0 || join_pairs(r);
}

bool text_form_read(text_call *t, json_reader *json, const text_syntax *syntax, text_form *out) {
    reader r = {.call = t,
                .json = json,
                .syntax = syntax,
                .options = {.order = t->order, .truncates = true}};
    const char *example = syntax->example;
    bytes key;
    read_query(&r);
    if (!json->failed && check_start(json, example))
        for (bool fresh = json_open_object(json, "the request"); json_next_key(json, &fresh, &key);)
            read_value(&r, key);

    t->order = r.options.order;
    t->order.refuses_long = !r.options.truncates;
    t->order.prompt_name = t->prompt_name = r.options.prompt_name;
    *out = r.options.form;
    out->is_list = r.texts.is_list;
    if (json->failed || !check_members(&r, example)) return false;
    if (r.query.data) text_call_set_query(t, r.query);
    return true;
}
