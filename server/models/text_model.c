#include "server/models/text_model.h"

#include "base/log.h"
#include "config/text_inputs.h"
#include "config/text_recipe_builder.h"
#include "text/tokenizer.h"

/* config.json comes last, since some have the id of the model that they were distilled from. */
static uint32_t find_pad_id(const tokenizer *t, const text_folder *files) {
    const char *text = text_folder_pad_token(files);
    uint32_t id;
    return (text && tokenizer_find(t, bytes_of(text), &id)) || tokenizer_pad_id(t, &id)
               ? id
               : text_folder_count(files->config, "pad_token_id");
}

bool text_model_read(const model_source *source, model_info *m, error *err) {
    text_folder *files = &m->settings.text_folder;
    if (source->folder || source->is_named)
        text_folder_read(source->file, source->folder, files);
    else
        error_format(&files->problem, ERR_INVALID,
                     "a lone file in a repository has no tokenizer.json, so give the two a folder, "
                     "or name the file itself");
    if (files->tokenizer && files->problem.kind == ERR_NONE) {
        if ((m->text.tokenizer = tokenizer_load(files->tokenizer, err)))
            m->text.pad_id = find_pad_id(m->text.tokenizer, files);
        else
            files->problem = *err;
    }
    *err = files->problem;
    return err->kind != ERR_UNAVAILABLE;
}

static void report(const model_info *m) {
    const text_folder *files = &m->settings.text_folder;
    bool was_expected = files->tokenizer || files->other_vocabulary || m->settings.text_object;
    buffer guess = {0};
    if (!m->text.takes_text && (m->text.is_meant_for_text || m->settings.text_object))
        log_write(was_expected ? LOG_WARNING : LOG_INFO, m->name, "%s",
                  m->text.problem.text + strlen("it "));
    else if (m->text.takes_text && text_recipe_put_guess(&guess, &m->text))
        log_write(LOG_INFO, m->name, "takes text on a guess: %s", buffer_text(&guess));
    buffer_free(&guess);
}

/* Rather than absent or unsupported, as the files of a model that is meant for tensors may be. */
static bool is_broken(const model_info *m) {
    return !m->text.takes_text &&
           (m->settings.text_folder.problem.kind == ERR_INVALID || m->settings.text_object);
}

bool text_model_learn(model_info *m, bool replaces_text, error *err) {
    const tokenizer *t = m->text.tokenizer;
    text_recipe_work_out(m, t ? tokenizer_template_size(t, false) : 0,
                         t ? tokenizer_template_size(t, true) : 0);
    bool loads = !replaces_text || !is_broken(m);
    if (loads) report(m);
    text_folder_free(&m->settings.text_folder);
    if (!m->text.takes_text) {
        text_model_free(m);
        return loads ||
               error_set(err, ERR_INVALID, "it would take text no longer: %s", m->text.cause.text);
    }
    /* That it has no input for pixels would not tell whoever sends a photo what to do. */
    error_format(&m->recipe.problem, ERR_INVALID, "it takes text, and no photo: post %s to its /%s",
                 text_task_example(m->text.task), text_task_names[m->text.task]);
    if (!m->settings.padding_object && !m->coupling && m->settings.batching != BATCHING_OFF)
        m->pads_text = text_inputs_pad(&m->text, &m->signature);
    return true;
}

void text_model_free(model_info *m) {
    if (m->text.tokenizer) tokenizer_free(m->text.tokenizer);
    m->text.tokenizer = NULL;
}
