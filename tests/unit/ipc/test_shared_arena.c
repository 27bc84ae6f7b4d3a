#include "ipc/shared_arena.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ipc/message.h"
#include "unit.h"

static error err;

TEST(blocks_never_overlap_and_all_space_comes_back) {
    shared_arena *a = shared_arena_create(ARENA_WRITER, &err);
    struct {
        unsigned char *data;
        size_t size;
    } live[64] = {0};
    unsigned seed = 1;
    for (size_t round = 0; round < 20000 + COUNT_OF(live); round++) {
        size_t slot = round < 20000 ? (size_t)rand_r(&seed) % COUNT_OF(live) : round - 20000;
        if (live[slot].data) {
            for (size_t i = 0; i < live[slot].size; i++)
                assert_true(live[slot].data[i] == slot);
            assert_true(
                shared_arena_free(a, shared_arena_span(a, live[slot].data, live[slot].size)));
        }
        if (round >= 20000) continue;
        live[slot].size = (size_t)rand_r(&seed) % 700;
        live[slot].data = shared_arena_alloc(a, live[slot].size, &err);
        assert_int_equal((uintptr_t)live[slot].data % ARENA_ALIGNMENT, 0);
        memset(live[slot].data, (int)slot, live[slot].size);
    }
    assert_int_equal(shared_arena_used(a), 0);
    assert_int_equal(shared_arena_span(a, shared_arena_alloc(a, MIB, &err), 0).offset, 0);
    shared_arena_destroy(a);
}

TEST(a_peers_spans_are_checked) {
    shared_arena *a = shared_arena_create(ARENA_WRITER, &err);
    span first = shared_arena_span(a, shared_arena_alloc(a, 100, &err), 100);
    shared_arena_alloc(a, 100, &err);
    assert_null(shared_arena_view(a, (span){UINT64_MAX, 2}));
    assert_null(shared_arena_view(a, (span){2, UINT64_MAX}));
    assert_false(shared_arena_free(a, (span){4096, 64}));
    assert_true(shared_arena_free(a, first));
    assert_false(shared_arena_free(a, first));
    assert_null(shared_arena_alloc(a, SIZE_MAX, &err));
    assert_int_not_equal(ftruncate(shared_arena_fd(a), 0), 0);
    shared_arena_destroy(a);
}

static size_t resident(const shared_arena *a) {
    struct stat file;
    fstat(shared_arena_fd(a), &file);
    return (size_t)file.st_blocks * 512;
}

TEST(pages_go_back_only_after_a_whole_idle_period) {
    skip_if_emulated();
    shared_arena *a = shared_arena_create(ARENA_WRITER, &err);
    void *block = memset(shared_arena_alloc(a, 16 * MIB, &err), 1, 16 * MIB);
    shared_arena_free(a, shared_arena_span(a, block, 16 * MIB));
    shared_arena_trim(a);
    assert_true(resident(a) >= 16 * MIB);
    shared_arena_trim(a);
    assert_true(resident(a) <= 2 * MIB);
    shared_arena_destroy(a);
}

TEST(no_more_is_kept_than_was_asked) {
    skip_if_emulated();
    shared_arena *a = shared_arena_create(ARENA_WRITER, &err);
    shared_arena_keep_at_most(a, 4 * MIB);
    char *blocks[16];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = memset(shared_arena_alloc(a, MIB + 100, &err), 7, MIB + 100);
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        if (i != 9) shared_arena_free(a, shared_arena_span(a, blocks[i], MIB + 100));
    assert_in_range(resident(a), 3 * MIB, 6 * MIB);
    assert_true(blocks[9][0] == 7 && blocks[9][MIB + 99] == 7);
    shared_arena_destroy(a);
}

static bool survives_a_message(const shared_arena *a, tensor t, size_t cut) {
    buffer b = {0};
    message_put_tensor(&b, a, &t);
    message m = {.rest = {b.data, b.size - cut}};
    message_get_tensor(&m, a, &t);
    buffer_free(&b);
    return message_done(&m);
}

TEST(a_peers_tensors_are_checked) {
    shared_arena *a = shared_arena_create(ARENA_WRITER, &err);
    char *data = memset(shared_arena_alloc(a, 64, &err), 0x7f, 64);
    assert_true(survives_a_message(a, (tensor){TYPE_FP32, {2, {2, 3}}, data, 24}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_FP32, {2, {2, 3}}, data, 24}, 1));
    assert_false(survives_a_message(a, (tensor){TYPE_FP32, {2, {2, 3}}, data, 20}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_FP32, {2, {2, 3}}, data + 1, 24}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_FP32, {2, {-2, -3}}, data, 24}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_FP32, {1, {1LL << 62}}, data, 0}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_UINT8, {1, {1LL << 40}}, data, 1LL << 40}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_BYTES, {1, {1}}, data, 24}, 0));
    assert_false(survives_a_message(a, (tensor){TYPE_COUNT, {1, {1}}, data, 1}, 0));
    shared_arena_destroy(a);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_never_overlap_and_all_space_comes_back),
        cmocka_unit_test(a_peers_spans_are_checked),
        cmocka_unit_test(pages_go_back_only_after_a_whole_idle_period),
        cmocka_unit_test(no_more_is_kept_than_was_asked),
        cmocka_unit_test(a_peers_tensors_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
