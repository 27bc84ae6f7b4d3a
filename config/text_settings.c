#include "config/text_settings.h"

#include <strings.h>

#include "config/setting.h"

#define AT(field) offsetof(text_settings, field)

const char *const text_task_names[] = {"auto", "embed", "classify", "entities", "rerank"};
const char *const pooling_names[] = {"auto",          "cls",           "max", "mean",
                                     "mean_sqrt_len", "weighted_mean", "last"};

static const setting text_table[] = {
    {"task", SETTING_CHOICE, AT(task), .choices = "auto|embed|classify|entities|rerank"},
    {"pooling", SETTING_TEXT, .at = AT(pooling_name)},
    {"normalize", SETTING_CHOICE, AT(normalize), .choices = SWITCH_CHOICES},
    {"max_tokens", SETTING_COUNT, AT(max_tokens), .min = 1, .max = MOST_TOKENS},
    {"prefix", SETTING_TEXT, .at = AT(prefix)},
    {0},
};

const char *text_task_example(text_task task) {
    return task == TEXT_RERANK ? "{\"query\": \"...\", \"documents\": [\"...\"]}"
                               : "{\"text\": \"...\"}";
}

text_pooling pooling_find(const char *name) {
    static const struct {
        const char *name;
        text_pooling pooling;
    } others[] = {
        {"cls_token", POOLING_CLS},
        {"max_tokens", POOLING_MAX},
        {"mean_tokens", POOLING_MEAN},
        {"mean_sqrt_len_tokens", POOLING_MEAN_SQRT_LEN},
        {"weightedmean", POOLING_WEIGHTED_MEAN},
        {"weightedmean_tokens", POOLING_WEIGHTED_MEAN},
        {"lasttoken", POOLING_LAST},
        {"last_token", POOLING_LAST},
        {"last-token", POOLING_LAST},
    };
    for (text_pooling p = POOLING_CLS; p < POOLING_COUNT; p++)
        if (strcasecmp(name, pooling_names[p]) == 0) return p;
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (strcasecmp(name, others[i].name) == 0) return others[i].pooling;
    return POOLING_AUTO;
}

bool text_settings_read(text_settings *s, json_t *object, error *err) {
    if (!settings_read_object(text_table, object, s, err)) return false;
    if (s->prefix && strlen(s->prefix) > LONGEST_PREFIX)
        return error_set(err, ERR_INVALID, "'prefix' may have up to %d bytes", LONGEST_PREFIX);
    if (!s->pooling_name || strcasecmp(s->pooling_name, "auto") == 0) return true;
    s->pooling = pooling_find(s->pooling_name);
    return s->pooling != POOLING_AUTO ||
           error_set(
               err, ERR_INVALID,
               "'pooling': '%.40s' is not one of cls|max|mean|mean_sqrt_len|weighted_mean|last",
               s->pooling_name);
}

void text_settings_free(text_settings *s) {
    settings_free(text_table, s);
}
