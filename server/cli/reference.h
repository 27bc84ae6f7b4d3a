/* The tables of commands and options, written out for other programs: `inferd --help=FORM`. */
#pragma once

#include "server/cli/commands.h"

/* To standard output. False if there is no such form. */
bool reference_print(const char *form, const command *commands, size_t count);

typedef struct command_list {
    const command *first, *end;
} command_list;

void man_page_print(command_list commands);
void completion_print_bash(command_list commands);
void completion_print_zsh(command_list commands);
void completion_print_fish(command_list commands);
