#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/progress.h"
#include "server/client/url_parts.h"
#include "server/pull/disk.h"
#include "server/pull/names.h"
#include "server/pull/reference.h"
#include "server/pull/sha256.h"
#include "unit.h"

static void assert_named(const char *text, const char *expected) {
    hub_reference r;
    error err;
    assert_true(reference_parse(text, &r, &err));
    char *name = reference_model_name(&r, false);
    assert_string_equal(name, expected);
    assert_true(name_suits_model(name));
    free(name);
    reference_free(&r);
}

TEST(a_reference_gives_a_plain_name) {
    assert_named("hf:a/Net-1.4", "Net-1.4");
    assert_named("hf:a/net@main:onnx/model.onnx", "net");
    assert_named("hf:a/net:onnx/model_q4.onnx", "net-q4");
    assert_named("hf:a/net:text/encoder.onnx", "net-encoder");
    assert_named("hf:a/net@refs/pr/2:de/model.onnx", "net-de-refs-pr-2");
    assert_named("hf:a/net:a b?.onnx", "net-a-b-");
}

TEST(malformed_references_are_refused) {
    static const char *const texts[] = {
        "hf:",     "hf:a",    "hf:a/",   "hf:/b",     "hf:a/b/c",         "hf:../b", "hf:a/.b",
        "hf:a/b@", "hf:a/b:", "hf:a/b?", "hf:a/b@..", "hf:a/b:../x.onnx", "a/b"};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        hub_reference r;
        error err;
        if (reference_parse(texts[i], &r, &err)) fail_msg("%s was accepted", texts[i]);
        reference_free(&r);
    }
}

TEST(paths_stay_inside) {
    static const char *const bad[] = {"", "/a", "a/", "..", "a/../b", "./a", "a\\b", "a\n", "\xff"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(path_stays_inside(bad[i]));
    assert_true(path_stays_inside("onnx/.a..b/mod\xc3\xa8le 1.bin"));
}

TEST(an_origin_is_a_scheme_a_host_and_a_port) {
    assert_true(url_same_origin("https://hub.test", "https://hub.test/a?b"));
    assert_false(url_same_origin("https://hub.test", "http://hub.test/"));
    assert_false(url_same_origin("https://hub.test", "https://hub.test:8443/"));
    assert_false(url_same_origin("https://hub.test", "https://hub.test.other.test/"));
    assert_false(url_same_origin("https://hub.test", "https://hub.test@other.test/"));
    assert_true(bytes_are(url_host("https://me:secret@hub.test:1/a@b"), "hub.test:1"));
}

TEST(sha256_is_the_standard_one) {
    assert_string_equal(sha256_of(bytes_of("abc")).text,
                        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(a_full_disk_is_called_that) {
    int fd = open("/dev/full", O_WRONLY | O_CLOEXEC);
    if (fd < 0) skip();
    error err;
    assert_false(disk_write(fd, bytes_of("weights")) || disk_fail("part", &err));
    assert_mentions(err.text, "the disk is full");
    close(fd);
}

TEST(sizes_have_two_or_three_digits) {
    assert_string_equal(size_text(999).text, "999 B");
    assert_string_equal(size_text(4574861).text, "4.6 MB");
    assert_string_equal(size_text(999999999).text, "1.0 GB");
    assert_string_equal(size_text(UINT64_MAX).text, "18 EB");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_reference_gives_a_plain_name),
        cmocka_unit_test(malformed_references_are_refused),
        cmocka_unit_test(paths_stay_inside),
        cmocka_unit_test(an_origin_is_a_scheme_a_host_and_a_port),
        cmocka_unit_test(sha256_is_the_standard_one),
        cmocka_unit_test(a_full_disk_is_called_that),
        cmocka_unit_test(sizes_have_two_or_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
