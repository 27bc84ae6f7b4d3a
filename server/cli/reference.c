#include "server/cli/reference.h"

static void print_markdown(command_list commands) {
    (void)commands;
    options_print_markdown(stdout);
}

static const struct {
    const char *name;
    void (*print)(command_list commands);
} forms[] = {
    {"markdown", print_markdown},  {"man", man_page_print},         {"bash", completion_print_bash},
    {"zsh", completion_print_zsh}, {"fish", completion_print_fish},
};

bool reference_print(const char *form, const command *commands, size_t count) {
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (strcmp(form, forms[i].name) != 0) continue;
        forms[i].print((command_list){commands, commands + count});
        return true;
    }
    return false;
}
