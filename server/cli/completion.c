/* Completion scripts for bash, zsh and fish. */
#include "server/cli/reference.h"

typedef enum value_kind { NO_VALUE, ANY_TEXT, A_CHOICE, A_FILE, A_FOLDER } value_kind;

static value_kind kind_of(const char *argument) {
    if (!*argument) return NO_VALUE;
    if (strstr(argument, "FOLDER")) return A_FOLDER;
    if (strstr(argument, "FILE") || strstr(argument, "PATH") || strstr(argument, "INPUT"))
        return A_FILE;
    return strchr(argument, '|') ? A_CHOICE : ANY_TEXT;
}

static void put_choices(const char *argument) {
    for (; *argument; argument++)
        putchar(*argument == '|' ? ' ' : *argument);
}

/* The first sentence, for use inside single quotes. `special` characters get a backslash. */
static void put_summary(const char *text, const char *special) {
    for (; *text && !(*text == '.' && (text[1] == ' ' || !text[1])); text++) {
        if (strchr(special, *text)) putchar('\\');
        if (*text == '\'') fputs("'\\'", stdout);
        putchar(*text);
    }
}

/* With -o default, an empty reply offers files. */
static void print_bash_value(const setting *s) {
    const char *argument = option_argument(s);
    value_kind kind = kind_of(argument);
    if (kind == NO_VALUE) return;
    printf("    --%s) ", s->name);
    if (kind == A_FOLDER) fputs("compopt +o default -o dirnames; ", stdout);
    if (kind == ANY_TEXT || kind == A_CHOICE) fputs("compopt +o default; ", stdout);
    if (kind == A_CHOICE) {
        fputs("COMPREPLY=($(compgen -W '", stdout);
        put_choices(argument);
        fputs("' -- \"$word\")); ", stdout);
    }
    puts("return ;;");
}

void completion_print_bash(command_list commands) {
    puts("_inferd() {\n"
         "    local word=$2 previous=$3 words\n"
         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
         "    case $previous in");
    for (const setting *s = option_table; s->name; s++)
        print_bash_value(s);
    fputs("    esac\n    case $COMP_CWORD:${COMP_WORDS[1]}:$word in\n    1:*) words='", stdout);
    for (const command *c = commands.first; c < commands.end; c++)
        printf("%s ", c->name);
    puts("--help --version' ;;");
    for (const command *c = commands.first; c < commands.end; c++) {
        printf("    *:%s:-*) words='", c->name);
        for (const setting *s = option_table; s->name; s++)
            if (s->commands & c->bit) printf("--%s ", s->name);
        puts("--help' ;;");
    }
    printf("    2:run:*) words='%s' ;;\n", command_task_names());
    puts("    esac\n"
         "    COMPREPLY=($(compgen -W \"${words-}\" -- \"$word\"))\n"
         "}\n"
         "complete -o default -F _inferd inferd");
}

static void print_zsh_option(const setting *s) {
    const char *argument = option_argument(s);
    value_kind kind = kind_of(argument);
    printf(" \\\n    '--%s%s[", s->name, kind == NO_VALUE ? "" : "=");
    put_summary(s->help, "[]\\");
    putchar(']');
    if (kind != NO_VALUE) printf(":%s:", s->name);
    if (kind == A_FILE) fputs("_files", stdout);
    if (kind == A_FOLDER) fputs("_files -/", stdout);
    if (kind == A_CHOICE) {
        putchar('(');
        put_choices(argument);
        putchar(')');
    }
    putchar('\'');
}

void completion_print_zsh(command_list commands) {
    puts("#compdef inferd\nif ((CURRENT == 2)); then\n    local -a subcommands=(");
    for (const command *c = commands.first; c < commands.end; c++) {
        printf("        '%s:", c->name);
        put_summary(c->summary, "\\");
        puts("'");
    }
    puts("    )\n    _describe command subcommands\n    return\nfi\n"
         "shift words\n((CURRENT--))\ncase $words[1] in");
    for (const command *c = commands.first; c < commands.end; c++) {
        printf("%s) _arguments -S '--help[List the options]'", c->name);
        if (c->bit == FOR_RUN) printf(" '1:task:(%s)'", command_task_names());
        if (kind_of(c->arguments) == A_FILE) fputs(" '*:path:_files'", stdout);
        for (const setting *s = option_table; s->name; s++)
            if (s->commands & c->bit) print_zsh_option(s);
        puts(" ;;");
    }
    puts("esac");
}

static void print_fish_option(const setting *s, const command *c) {
    static const char *const values[] = {
        [NO_VALUE] = "",
        [ANY_TEXT] = " -x",
        [A_CHOICE] = " -xa '",
        [A_FILE] = " -rF",
        [A_FOLDER] = " -xa '(__fish_complete_directories)'",
    };
    const char *argument = option_argument(s);
    value_kind kind = kind_of(argument);
    printf("complete -c inferd -n '__fish_seen_subcommand_from %s' -l %s%s", c->name, s->name,
           values[kind]);
    if (kind == A_CHOICE) {
        put_choices(argument);
        putchar('\'');
    }
    fputs(" -d '", stdout);
    put_summary(s->help, "\\");
    puts("'");
}

void completion_print_fish(command_list commands) {
    for (const command *c = commands.first; c < commands.end; c++) {
        printf("complete -c inferd -n __fish_use_subcommand -fa %s -d '", c->name);
        put_summary(c->summary, "\\");
        puts("'");
        for (const setting *s = option_table; s->name; s++)
            if (s->commands & c->bit) print_fish_option(s, c);
    }
    const char *tasks = command_task_names();
    printf("complete -c inferd -n '__fish_seen_subcommand_from run; and not "
           "__fish_seen_subcommand_from %s' -fa '%s'\n",
           tasks, tasks);
}
