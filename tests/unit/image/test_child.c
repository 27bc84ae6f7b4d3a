/* Shell scripts stand in for decoders that crash, hang and lie. */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "image/child.h"
#include "image/child_protocol.h"
#include "image/confine.h"
#include "image/parallel.h"
#include "pictures.h"

static int lowest_free_descriptor(void) {
    int fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fd >= 0) close(fd);
    return fd;
}

/* The script gets `answer` and then 16 bytes of pixels as its input. */
static error run_script(const char *script, child_answer answer, uint64_t timeout) {
    char path[] = "/tmp/inferd-test-decoder-XXXXXX", input[sizeof answer + 16] = {0};
    int fd = mkstemp(path);
    assert_true(fd >= 0 && dprintf(fd, "#!/bin/sh\n%s\n", script) > 0 && fchmod(fd, 0700) == 0);
    close(fd);
    memcpy(input, &answer, sizeof answer);

    int free_before = lowest_free_descriptor();
    image picture = {0};
    error err = {0};
    bool ok = child_decode(
        &(child_order){path, "GIF", {input, sizeof input}, 6, .timeout = timeout}, &picture, &err);
    unlink(path);
    image_free(&picture);
    assert_int_equal(ok, err.kind == ERR_NONE);
    assert_int_equal(lowest_free_descriptor(), free_before);
    assert_true(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    return err;
}

static void assert_fails(const char *script, child_answer answer, error_kind kind,
                         const char *cause) {
    error err = run_script(script, answer, kind == ERR_DEADLINE ? 50 * MILLISECOND : 10 * SECOND);
    assert_mentions(err.text, cause);
    assert_int_equal(err.kind, kind);
}

static const child_answer square = {.width = 2, .height = 2};

TEST(a_death_or_a_hang_fails_only_the_call) {
    assert_fails("kill -TERM $$", square, ERR_INTERNAL, "GIF decoder died of SIGTERM");
    assert_fails("exit 3", square, ERR_INTERNAL, "exit status 3");
    assert_fails("exec sleep 60", square, ERR_DEADLINE, "more than 0.05 seconds");
    assert_int_equal(run_script("cat; exec sleep 60", square, 10 * SECOND).kind, ERR_NONE);
}

TEST(an_answer_is_checked) {
    assert_fails("cat", (child_answer){.width = 7, .height = 1}, ERR_INTERNAL, "makes no sense");
    assert_fails("cat", (child_answer){.width = 0, .height = 1}, ERR_INTERNAL, "makes no sense");
    assert_fails("cat", (child_answer){.failure = 99}, ERR_INTERNAL, "makes no sense");
    assert_fails("cat", (child_answer){.width = 3, .height = 2}, ERR_INTERNAL, "exit status 0");

    child_answer garbled = {.failure = ERR_INVALID};
    memset(garbled.cause, '\n', sizeof garbled.cause);
    assert_fails("cat", garbled, ERR_INVALID, "???");
}

TEST(a_child_inherits_no_descriptor_and_no_secret) {
    int fd = open("/dev/null", O_RDONLY);
    char *script = xasprintf("test ! -e /proc/$$/fd/%d && test -z \"$SECRET\" && cat", fd);
    setenv("SECRET", "yes", true);
    assert_int_equal(run_script(script, square, 10 * SECOND).kind, ERR_NONE);
    free(script);
    if (fd >= 0) close(fd);
}

TEST(a_missing_decoder_is_named) {
    skip_if_emulated();
    error err;
    child_order order = {"/nowhere/inferd-decoder", "GIF", bytes_of("GIF89a"), 0,
                         .timeout = SECOND};
    assert_false(child_decode(&order, &(image){0}, &err));
    assert_mentions(err.text, "/nowhere/inferd-decoder, which decodes GIF and must lie beside");
}

/* The number of the first thing that still works, or 0. */
static int try_the_forbidden(void) {
    if (!confine(GIB, 10, &(error){0})) return 1;
    if (open("/dev/null", O_RDONLY) >= 0) return 2;
    if (socket(AF_INET, SOCK_STREAM, 0) >= 0) return 3;
#ifndef SANITIZED
    if (mmap(NULL, 2 * GIB, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) return 4;
#endif
    /* The filter refuses this question too, so an answer means that the kernel has no filters. */
    if (prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1) return 0;
    return fork() >= 0 ? 5 : 0;
}

TEST(a_confined_process_opens_and_starts_nothing) {
    skip_if_emulated();
    pid_t id = fork();
    if (id == 0) _exit(try_the_forbidden());
    int status;
    assert_int_equal(waitpid(id, &status, 0), id);
    assert_true(WIFEXITED(status));
    assert_int_equal(WEXITSTATUS(status), 0);
}

typedef struct batch {
    buffer file;
    image pictures[8];
} batch;

static void decode_one(void *context, size_t index) {
    batch *b = context;
    image_decode(buffer_view(&b->file), (decode_options){0}, &b->pictures[index], &(error){0});
}

TEST(several_threads_may_each_have_a_child) {
    batch b = {.file = read_sample("scene.bmp")};
    parallel_for(4, COUNT_OF(b.pictures), decode_one, &b);
    for (size_t i = 0; i < COUNT_OF(b.pictures); i++) {
        assert_true(distance_from_reference(&b.pictures[i]) == 0);
        image_free(&b.pictures[i]);
    }
    buffer_free(&b.file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_death_or_a_hang_fails_only_the_call),
        cmocka_unit_test(an_answer_is_checked),
        cmocka_unit_test(a_child_inherits_no_descriptor_and_no_secret),
        cmocka_unit_test(a_missing_decoder_is_named),
        cmocka_unit_test(a_confined_process_opens_and_starts_nothing),
        cmocka_unit_test(several_threads_may_each_have_a_child),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
