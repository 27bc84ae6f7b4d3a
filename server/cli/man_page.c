/* inferd(1), in roff. */
#include "server/cli/reference.h"

static const char opening[] =
    ".TH INFERD 1 \"\" \"inferd " INFERD_VERSION "\"\n"
    ".nh\n"
    ".ad l\n"
    ".SH NAME\n"
    "inferd \\- serve ONNX models\n"
    ".SH SYNOPSIS\n"
    "\\fBinferd\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...] [\\fIARGUMENT\\fR...]\n"
    ".SH DESCRIPTION\n"
    "inferd takes tensors, photos, text and records, and answers with cut-outs, classes, boxes,\n"
    "embeddings, the text on a page or raw outputs. It speaks HTTP and gRPC, and answers the\n"
    "clients of Triton, KServe, OpenAI and Cohere.\n"
    ".PP\n"
    "A \\fIPATH\\fR is a repository of models, one model's folder, or an .onnx or .ort\n"
    "file. In its place, \\fBhf:\\fIOWNER\\fB/\\fIREPO\\fR or a name that \\fBinferd pull\\fR "
    "lists\n"
    "is pulled, once.\n";

static const char about_options[] =
    ".SH OPTIONS\n"
    "Each is also an environment variable, and a key in the \\fB\\-\\-config\\fR file.\n"
    "A flag beats a variable, which beats the file.\n";

static const char closing[] = ".SH EXIT STATUS\n"
                              "0 when done, 1 after a failure, and 2 after wrong usage.\n"
                              ".SH EXAMPLES\n"
                              ".TP\n"
                              ".B inferd serve hf:Xenova/all\\-MiniLM\\-L6\\-v2\n"
                              "Pull a model, serve it, and print a request that works.\n"
                              ".TP\n"
                              ".B inferd serve model.onnx \\-\\-port 8080\n"
                              "Serve your own.\n"
                              ".TP\n"
                              ".B inferd cutout photos/ \\-o cutouts/\n"
                              "Remove backgrounds, with no server.\n"
                              ".SH SEE ALSO\n"
                              "The manual, which is installed in \\fIshare/doc/inferd\\fR.\n";

static void put_escaped(const char *text) {
    if (*text == '.' || *text == '\'') fputs("\\&", stdout);
    for (; *text; text++) {
        if (*text == '-' || *text == '\\') putchar('\\');
        putchar(*text == '\\' ? 'e' : *text);
    }
}

static void print_item(const char *prefix, const char *name, const char *argument,
                       const char *text) {
    printf(".TP\n\\fB%s", prefix);
    put_escaped(name);
    fputs(*argument ? "\\fR \\fI" : "", stdout);
    put_escaped(argument);
    puts("\\fR");
    put_escaped(text);
    putchar('\n');
}

static void print_option(const setting *s, command_list commands) {
    print_item("\\-\\-", s->name, option_argument(s), s->help);
    puts(".br");
    if (s->fallback) {
        fputs("Default: ", stdout);
        put_escaped(s->fallback);
        puts(".");
    }
    printf("Variable: \\fB%s\\fR.\nFor:", option_variable(s->name).text);
    const char *comma = "";
    for (const command *c = commands.first; c < commands.end; c++) {
        if (!(s->commands & c->bit)) continue;
        printf("%s %s", comma, c->name);
        comma = ",";
    }
    puts(".");
}

void man_page_print(command_list commands) {
    printf("%s.SH COMMANDS\n", opening);
    for (const command *c = commands.first; c < commands.end; c++)
        print_item("inferd ", c->name, c->arguments, c->summary);
    printf(".PP\nA \\fITASK\\fR is one of: %s.\n", command_task_names());
    fputs(about_options, stdout);
    for (const setting *s = option_table; s->name; s++)
        print_option(s, commands);
    fputs(closing, stdout);
}
