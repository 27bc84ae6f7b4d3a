#include "config/model_settings.h"

#include <stdlib.h>

#include "base/file.h"
#include "config/provider_options.h"

#define AT(field) offsetof(model_settings, field)

static const setting model_table[] = {
    {"device", SETTING_TEXT, .at = AT(device)},
    {"provider_options", SETTING_PAIRS, .at = AT(provider_options)},
    {"instances", SETTING_COUNT, AT(instances), .min = 1, .max = MAX_INSTANCES},
    {"batching", SETTING_CHOICE, AT(batching), .choices = BATCHING_CHOICES},
    {"max_batch", SETTING_COUNT, AT(max_batch), .min = 1, .max = MAX_BATCH},
    {"image", SETTING_OBJECT, .at = AT(image_object)},
    {0},
};

static bool check(model_settings *s, const char *path, error *err) {
    if (s->image_object && !image_settings_read(&s->image, s->image_object, err))
        return error_within(err, "%s: 'image'", path);
    return (device_choice_parse(s->device, &s->device_choice, err) &&
            provider_options_check(&s->provider_options, err)) ||
           error_within(err, "%s", path);
}

bool model_settings_read(const char *folder, const options *defaults, model_settings *out,
                         error *err) {
    *out = (model_settings){.device_choice.is_auto = true,
                            .instances = defaults->instances,
                            .max_batch = defaults->max_batch,
                            .batching = defaults->batching};
    if (!folder) return true;

    char *json = path_join(folder, "inferd.json"), *labels = path_join(folder, "labels.txt");
    bool ok = (settings_read_file(model_table, json, out, err) || err->kind == ERR_NOT_FOUND) &&
              (text_file_read_lines(labels, &out->labels, err) || err->kind == ERR_NOT_FOUND) &&
              check(out, json, err);
    free(json);
    free(labels);
    return ok;
}

void model_settings_free(model_settings *s) {
    settings_free(model_table, s);
    image_settings_free(&s->image);
    line_list_free(&s->labels);
}
