#include <stdlib.h>

#include "config/options.h"

enum { HELP_COLUMN = 28, LINE_WIDTH = 100 };

const char *option_argument(const setting *s) {
    switch (s->type) {
        case SETTING_SWITCH: return "";
        case SETTING_CHOICE: return s->choices;
        case SETTING_COUNT: return "N";
        case SETTING_SIZE: return "SIZE";
        case SETTING_SECONDS: return "SECONDS";
        default: return s->argument;
    }
}

static void print_wrapped(FILE *out, int column, const char *text) {
    for (bool first = true; *text; first = false) {
        int size = (int)strcspn(text, " ");
        if (column + 1 + size > LINE_WIDTH || (first && column >= HELP_COLUMN)) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s%.*s", MAX(HELP_COLUMN - column, 1), "", size, text);
        text += size + (text[size] == ' ');
    }
    fputc('\n', out);
}

void options_print_help(FILE *out, command_bit command) {
    for (const setting *s = option_table; s->name; s++) {
        if (!(s->commands & command)) continue;
        const char *argument = option_argument(s);
        char *text = s->fallback ? xasprintf("%s [%s]", s->help, s->fallback) : xstrdup(s->help);
        print_wrapped(out, fprintf(out, "  --%s%s%s", s->name, *argument ? " " : "", argument),
                      text);
        free(text);
    }
    print_wrapped(out, fprintf(out, "  --help, --version"), "Print that, and exit.");
}

void options_print_markdown(FILE *out) {
    fputs("| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n", out);
    for (const setting *s = option_table; s->name; s++) {
        const char *argument = option_argument(s);
        fprintf(out, "| `--%s%s", s->name, *argument ? " " : "");
        for (; *argument; argument++)
            fprintf(out, "%s%c", *argument == '|' ? "\\" : "", *argument);
        fprintf(out, "` | `%s` | %s | %s |\n", option_variable(s->name).text,
                s->fallback ? s->fallback : "", s->help);
    }
}
