/* inferd: the front process, and every command. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "server/cli/commands.h"
#include "server/cli/model_arguments.h"
#include "server/cli/reference.h"
#include "server/event/background_work.h"
#include "server/event/loop.h"
#include "server/event/pool.h"
#include "server/event/signals.h"
#include "server/pull/pull.h"
#include "server/runners/process.h"

static const command commands[] = {
    {"serve", "[PATH...]", "Serve models over HTTP, from disk or by name.", FOR_SERVE,
     command_serve, LOG_INFO},
    {"cutout", "INPUT...", "Remove the backgrounds of files, folders, or - for standard input.",
     FOR_CUTOUT, command_cutout, LOG_WARNING},
    {"run", "TASK INPUT...", "Do a task, such as detect or embed, on photos or on files of lines.",
     FOR_RUN, command_run, LOG_WARNING},
    {"pull", "[MODEL...]", "Download models, by NAME or as hf:OWNER/REPO; or list the names.",
     FOR_PULL, command_pull, LOG_WARNING},
    {"inspect", "PATH", "Show a model's inputs, its outputs and a request that works.", FOR_INSPECT,
     command_inspect, LOG_WARNING},
    {"optimize", "PATH", "Write a quicker copy of a model, in INT8 or FP16, and say what it cost.",
     FOR_OPTIMIZE, command_optimize, LOG_WARNING},
    {"doctor", "", "Check the runtime, the drivers and the GPUs.", FOR_DOCTOR, command_doctor,
     LOG_ERROR},
    {"get-runtime", "DEVICE", "Download ONNX Runtime for cuda, webgpu or openvino, with pip.", 0,
     command_get_runtime, LOG_WARNING},
    {"health", "", "Exit with 0 if the local server is ready.", FOR_HEALTH, command_health,
     LOG_ERROR},
};

static int print_version(void) {
    puts("inferd " INFERD_VERSION);
    return EXIT_SUCCESS;
}

/* For one command, or with NULL for all. */
static void print_usage(FILE *out, const command *only) {
    fputs("Usage:\n", out);
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++)
        if (!only || c == only)
            fprintf(out, "  inferd %s %-*s%s\n", c->name, 18 - (int)strlen(c->name), c->arguments,
                    c->summary);
}

/* Likewise. */
static int print_help(const command *only) {
    command_bit bits = only ? only->bit : FOR_ALL;
    print_usage(stdout, only);
    if (!bits) return EXIT_SUCCESS;
    if (bits & (FOR_MODELS | FOR_FILES | FOR_OPTIMIZE))
        puts("\nA PATH is a repository of models, one model's folder, or an .onnx or .ort file.\n"
             "In its place, hf:OWNER/REPO or a name that 'inferd pull' lists is pulled, once.");
    if (bits & FOR_RUN) printf("A TASK is one of: %s.\n", command_task_names());
    puts("\nOptions (each is also INFERD_<NAME> and a key in the --config file):");
    options_print_help(stdout, bits);
    return EXIT_SUCCESS;
}

/* The options would push the commands off the screen. */
static int fail_with_commands(void) {
    print_usage(stderr, NULL);
    fputs("\nTo begin, try 'inferd serve all-minilm-l6-v2', or 'inferd serve model.onnx'.\n"
          "'inferd COMMAND --help' lists a command's options.\n",
          stderr);
    return EXIT_USAGE;
}

static int fail_usage(const command *c, const char *text) {
    fprintf(stderr, "inferd: %s\nTry 'inferd %s%s--help'.\n", text, c ? c->name : "", c ? " " : "");
    return EXIT_USAGE;
}

static const command *find_command(const char *name) {
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++)
        if (strcmp(c->name, name) == 0) return c;
    return NULL;
}

static int fail_unknown_command(const char *name) {
    suggestion nearest = {.wrong = bytes_of(name)};
    for (const command *c = commands; c < commands + COUNT_OF(commands); c++)
        suggestion_offer(&nearest, c->name);
    error err;
    if (nearest.best) {
        error_format(&err, ERR_INVALID, "unknown command '%s'; did you mean '%s'?", name,
                     nearest.best);
        return fail_usage(NULL, err.text);
    }
    error_format(&err, ERR_INVALID, "unknown command '%s'", name);
    fprintf(stderr, "inferd: %s\n\n", err.text);
    return fail_with_commands();
}

static bool add_usual_path(options *o) {
    bool is_here = !o->repository && path_is_folder("models");
    char *repository = pull_repository(o);
    free(o->repository);
    o->repository = repository;
    options_add_path(o, is_here ? "models" : repository);
    if (path_is_folder(o->paths[0])) return true;
    log_error("neither ./models nor %s exists; name a PATH, or get a model with 'inferd pull'",
              repository);
    return false;
}

/* A health check must still work at the limit on processes, and needs no pool. */
static bool start_threads(const command *c, const options *o) {
    error err;
    if (c->bit == FOR_HEALTH ||
        loop_start_threads(o->threads + POOL_EXTRA_THREADS + BACKGROUND_THREADS, &err))
        return true;
    log_error("%s", err.text);
    return false;
}

static int run(const command *c, options *o) {
    bool needs_path = *c->arguments && *c->arguments != '[';
    if (o->path_count == 0 && needs_path)
        return fail_usage(c, c->bit == FOR_RUN      ? "name a TASK and an INPUT"
                             : c->bit == FOR_CUTOUT ? "name an INPUT"
                             : !c->bit              ? "name a DEVICE"
                                                    : "name a PATH");
    if (o->path_count > 0 && !*c->arguments) return fail_usage(c, "this command takes no PATH");
    if (o->log_level == LOG_INFO) o->log_level = c->usual_level;
    log_configure(o->log_level, o->log_format);
    if (c->bit == FOR_SERVE) log_never_block();
    options_warn(o);
    if (o->path_count == 0 && c->bit == FOR_SERVE && !add_usual_path(o)) return EXIT_FAILURE;

    loop_open();
    signals_open(process_kill_all);
    int status = !start_threads(c, o)  ? EXIT_FAILURE
                 : c->bit & FOR_MODELS ? model_arguments_run(c, o)
                                       : c->run(o);
    signals_close();
    loop_close();
    return status;
}

static int parse_and_run(const command *c, char **args, bool as_triton) {
    options o;
    error err;
    bool ok =
        as_triton ? options_parse_as_triton(args, &o, &err) : options_parse(c->bit, args, &o, &err);
    int status = !ok               ? fail_usage(c, err.text)
                 : o.wants_help    ? print_help(c)
                 : o.wants_version ? print_version()
                                   : run(c, &o);
    options_free(&o);
    return status;
}

/* Otherwise a socket would get the number of a closed one, and then the log. Standard input and
 * output are opened the wrong way round, so that a command that needs them still fails. */
static void fill_standard_descriptors(void) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0) open("/dev/null", fd == STDOUT_FILENO ? O_RDONLY : O_WRONLY);
}

static bool is_tritonserver(const char *program) {
    return strcmp(path_name(program), "tritonserver") == 0;
}

int main(int argc, char **argv) {
    fill_standard_descriptors();
    /* A limit on file size should fail a write, not end the process. */
    signal(SIGXFSZ, SIG_IGN);
    /* By a link of that name, or with the whole of Triton's command line after an entry point. */
    for (int i = 0; i < MIN(argc, 2); i++)
        if (is_tritonserver(argv[i])) return parse_and_run(&commands[0], argv + i + 1, true);
    if (argc < 2) return fail_with_commands();
    bytes word = bytes_of(argv[1]);
    if (bytes_are(word, "--version")) return print_version();
    if (bytes_are(word, "--help") || bytes_are(word, "-h") || bytes_are(word, "help"))
        return print_help(argv[2] ? find_command(argv[2]) : NULL);
    if (bytes_start_with(word, bytes_of("--help=")))
        return reference_print(strchr(argv[1], '=') + 1, commands, COUNT_OF(commands))
                   ? EXIT_SUCCESS
                   : fail_usage(NULL, "--help= takes markdown, man, bash, zsh or fish");

    if (argv[1][0] == '-') return parse_and_run(&commands[0], argv + 1, false);

    const command *c = find_command(argv[1]);
    return c ? parse_and_run(c, argv + 2, false) : fail_unknown_command(argv[1]);
}
