#include "server/tasks/text/text_choice.h"

#define NEED(task, does)                                                                           \
    [task] = {does_task, task, "no loaded model " does "; 'inferd inspect' says what each does",   \
              "more than one model here " does "; send \"model\", or set --default-model"}

static bool does_task(const model_info *m, int task) {
    return m->text.takes_text && (task == TEXT_AUTO || (int)m->text.task == task);
}

const char *text_choose_model(const registry *reg, text_task task, error *err) {
    static const model_need needs[TEXT_TASK_COUNT] = {
        NEED(TEXT_AUTO, "takes text"),          NEED(TEXT_EMBED, "embeds text"),
        NEED(TEXT_CLASSIFY, "classifies text"), NEED(TEXT_ENTITIES, "finds entities"),
        NEED(TEXT_RERANK, "reranks"),
    };
    const char *name = registry_fitting_name(reg, &needs[task], err);
    /* A reranker is a classifier of pairs. */
    if (!name && task == TEXT_CLASSIFY && strcmp(err->text, needs[task].none) == 0)
        name = registry_fitting_name(reg, &needs[TEXT_RERANK], &(error){0});
    return name;
}
