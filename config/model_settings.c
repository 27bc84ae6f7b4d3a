#include "config/model_settings.h"

#include <stdlib.h>

#include "config/provider_options.h"

#define AT(field) offsetof(model_settings, field)

enum { LONGEST_NOTE = 1000 };

static const setting model_table[] = {
    {"note", SETTING_TEXT, .at = AT(note)},
    {"versions", SETTING_OBJECT, .at = AT(versions_object)},
    {"device", SETTING_TEXT, .at = AT(device)},
    {"provider_options", SETTING_PAIRS, .at = AT(provider_options)},
    {"instances", SETTING_COUNT, AT(instances), .min = 1, .max = MAX_INSTANCES},
    {"capture", SETTING_CHOICE, AT(capture), .choices = CAPTURE_CHOICES},
    {"batching", SETTING_CHOICE, AT(batching), .choices = BATCHING_CHOICES},
    {"max_batch", SETTING_COUNT, AT(max_batch), .min = 1, .max = MAX_BATCH},
    {"padding", SETTING_OBJECT, .at = AT(padding_object)},
    {"batch_delay", SETTING_SECONDS, .at = AT(batch_delay)},
    {"queue_limit", SETTING_COUNT, AT(queue_limit), .min = 1},
    {"queue_timeout", SETTING_SECONDS, .at = AT(queue_timeout)},
    {"image", SETTING_OBJECT, .at = AT(image_object)},
    {"text", SETTING_OBJECT, .at = AT(text_object)},
    {"table", SETTING_OBJECT, .at = AT(table_object)},
    {"ocr", SETTING_OBJECT, .at = AT(ocr_object)},
    {0},
};

static bool read_versions(const json_t *value, version_policy *out, error *err) {
    const char *word = json_is_string(value) ? json_string_value(value) : "";
    json_int_t latest =
        strcmp(word, "latest") == 0 ? 1 : json_integer_value(json_object_get(value, "latest"));
    out->latest = strcmp(word, "all") == 0 ? UINT64_MAX : (uint64_t)MAX(latest, 0);
    out->named.size = 0;
    for (size_t i = 0; json_is_integer(json_array_get(value, i)); i++)
        buffer_append(&out->named, &(int64_t){json_integer_value(json_array_get(value, i))},
                      sizeof(int64_t));
    return out->latest > 0 ||
           (out->named.size > 0 && out->named.size == json_array_size(value) * sizeof(int64_t)) ||
           error_set(
               err, ERR_INVALID,
               "'versions' must be \"latest\", \"all\", {\"latest\": 2} or a list such as [1, 3]");
}

bool version_policy_selects(const version_policy *p, int64_t version, size_t rank) {
    const int64_t *named = (const int64_t *)p->named.data;
    for (size_t i = 0; i < p->named.size / sizeof *named; i++)
        if (named[i] == version) return true;
    return rank < p->latest;
}

bool model_settings_check(model_settings *s, error *err) {
    if (s->note && strlen(s->note) > LONGEST_NOTE)
        return error_set(err, ERR_INVALID, "'note' may have up to %d bytes", LONGEST_NOTE);
    return (!s->image_object || image_settings_read(&s->image, s->image_object, err) ||
            error_within(err, "'image'")) &&
           (!s->text_object || text_settings_read(&s->text, s->text_object, err) ||
            error_within(err, "'text'")) &&
           (!s->table_object || table_settings_read(&s->table, s->table_object, err) ||
            error_within(err, "'table'")) &&
           (!s->versions_object || read_versions(s->versions_object, &s->versions, err)) &&
           device_choice_parse(s->device, &s->device_choice, err) &&
           provider_options_check(&s->provider_options, err);
}

void model_settings_init(model_settings *out, const options *defaults) {
    *out = (model_settings){.versions.latest = 1,
                            .device_choice.is_auto = true,
                            .instances = defaults->instances,
                            .capture = defaults->capture,
                            .batching = defaults->batching,
                            .max_batch = defaults->max_batch,
                            .queue_limit = defaults->queue_limit,
                            .priority = USUAL_PRIORITY};
}

static void note_keys_for_other_models(json_t *root, buffer *out) {
    static const char *const for_pipelines[] = {"note", "versions", "queue_limit", "table", "ocr"};
    for (void *at = json_object_iter(root); at; at = json_object_iter_next(root, at)) {
        const char *key = setting_find(model_table, bytes_of(json_object_iter_key(at)))->name;
        bool applies = false;
        for (size_t i = 0; i < COUNT_OF(for_pipelines); i++)
            applies |= strcmp(key, for_pipelines[i]) == 0;
        if (!applies) buffer_printf(out, "%s%s", out->size > 0 ? ", " : "", key);
    }
}

bool model_settings_read_json(const char *path, model_settings *s, error *err) {
    json_t *root = text_file_read_json(path, err);
    if (!root) return false;
    bool ok = settings_read_object(model_table, root, s, err) &&
              (!s->ocr_object || pipeline_read_ocr(s->ocr_object, &s->pipeline, err) ||
               error_within(err, "'ocr'"));
    if (ok && s->pipeline.kind != PIPELINE_NONE)
        note_keys_for_other_models(root, &s->pipeline.ignored);
    json_decref(root);
    return ok || error_within(err, "%s", path);
}

void model_settings_free(model_settings *s) {
    settings_free(model_table, s);
    free(s->file_name);
    buffer_free(&s->versions.named);
    triton_config_free(&s->triton);
    pipeline_settings_free(&s->pipeline);
    image_settings_free(&s->image);
    text_settings_free(&s->text);
    text_folder_free(&s->text_folder);
    table_settings_free(&s->table);
    line_list_free(&s->labels);
    buffer_free(&s->label_file.text);
    hub_files_free(&s->hub);
}
