/* What cannot be seen by comparing with the library, which tests/system/test_tokenizers.py does. */
#include <stdlib.h>

#include "text/tokenizer.h"
#include "unit.h"

static tokenizer *tokenizer_with(const char *members) {
    buffer json = {0};
    buffer_printf(&json,
                  "{%s \"pre_tokenizer\": {\"type\": \"BertPreTokenizer\"},"
                  "\"post_processor\": {\"type\": \"BertProcessing\", \"cls\": [\"[CLS]\", 1],"
                  "                     \"sep\": [\"[SEP]\", 2]},"
                  "\"added_tokens\": [{\"content\": \"[PAD]\", \"special\": true}],"
                  "\"model\": {\"type\": \"WordPiece\", \"unk_token\": \"[UNK]\", \"vocab\":"
                  "            {\"[UNK]\": 0, \"[CLS]\": 1, \"[SEP]\": 2, \"a\": 3, \"##b\": 4}}}",
                  members);
    error err;
    tokenizer *t = tokenizer_parse(&json, &err);
    buffer_free(&json);
    assert_non_null(t);
    return t;
}

static error failure_of(const tokenizer *t, tokenize_order order) {
    error err = {0};
    assert_false(tokenizer_encode(t, &order, &(encoding){0}, &err));
    return err;
}

TEST(it_knows_its_tokens) {
    tokenizer *t = tokenizer_with("");
    uint32_t id = 0;
    assert_int_equal(tokenizer_id_count(t), 6);
    assert_true(tokenizer_pad_id(t, &id) && id == 5 && tokenizer_is_special(t, id));
    assert_true(tokenizer_find(t, bytes_of("##b"), &id) && id == 4 && !tokenizer_is_special(t, id));
    assert_false(tokenizer_find(t, bytes_of("##"), &id));
    assert_true(bytes_are(tokenizer_token_text(t, 5), "[PAD]"));
    assert_int_equal(tokenizer_token_text(t, 6).size, 0);
    assert_int_equal(tokenizer_template_size(t, false), 2);
    assert_int_equal(tokenizer_template_size(t, true), 3);
    tokenizer_free(t);
}

TEST(the_padding_of_the_file_names_the_pad) {
    tokenizer *t = tokenizer_with("\"padding\": {\"pad_id\": 2},");
    uint32_t id = 0;
    assert_true(tokenizer_pad_id(t, &id) && id == 2);
    tokenizer_free(t);
}

/* The byte in the middle would be refused if it were read. */
TEST(what_is_cut_off_is_not_read) {
    tokenizer *t = tokenizer_with("");
    buffer text = {0};
    for (int i = 0; i < 2000; i++)
        buffer_puts(&text, i == 1000 ? "\xff" : "ab,");
    tokenize_order order = {.first = buffer_view(&text)};
    assert_mentions(failure_of(t, order).text, "not UTF-8");

    order.limit = 32;
    for (int left = 0; left < 2; left++) {
        order.cut_left = left;
        encoding e = {0};
        assert_true(tokenizer_encode(t, &order, &e, &(error){0}));
        assert_true(e.truncated && e.count == 32);
        encoding_free(&e);
    }
    buffer_free(&text);
    tokenizer_free(t);
}

static void assert_alike(const tokenizer *t, tokenize_order plain, tokenize_order cached) {
    encoding a = {0}, b = {0};
    assert_true(tokenizer_encode(t, &plain, &a, &(error){0}));
    assert_true(tokenizer_encode(t, &cached, &b, &(error){0}));
    assert_true(a.count == b.count && a.truncated == b.truncated);
    for (size_t i = 0; i < a.count; i++)
        assert_true(a.tokens[i].id == b.tokens[i].id && a.tokens[i].start == b.tokens[i].start &&
                    a.tokens[i].end == b.tokens[i].end && a.tokens[i].source == b.tokens[i].source);
    encoding_free(&a);
    encoding_free(&b);
}

/* Once the longest second text has come, the first is replaced by another that would give other
 * tokens. */
TEST(a_cached_first_text_gives_the_same_tokens_unread) {
    static const size_t sizes[] = {0, 3, 20, 60, 900, 300, 20, 0};
    enum { LONGEST = 900 };
    char text[LONGEST], other[LONGEST];
    for (size_t i = 0; i < LONGEST; i++) {
        text[i] = "ab a,abb "[i * i % 13 % 9];
        other[i] = 'b';
    }
    tokenizer *t = tokenizer_with("");
    for (size_t way = 0; way < 4 * COUNT_OF(sizes); way++) {
        piece_cache cache = {0};
        tokenize_order plain = {.first = {text, sizes[way / 4]},
                                .pair = true,
                                .limit = 16 + way % 2,
                                .cut_left = way & 2};
        tokenize_order cached = plain;
        cached.cache = &cache;
        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            plain.second = cached.second = (bytes){text, sizes[i]};
            assert_alike(t, plain, cached);
            if (sizes[i] == LONGEST) cached.first.data = other;
        }
        buffer_free(&cache.pieces);
    }
    tokenizer_free(t);
}

TEST(a_text_cannot_outgrow_its_charge) {
#define TENFOLD                                                                                    \
    "{\"type\": \"Replace\", \"pattern\": {\"String\": \"a\"}, \"content\": \"aaaaaaaaaa\"}"
#define THOUSANDFOLD TENFOLD "," TENFOLD "," TENFOLD
    tokenizer *t =
        tokenizer_with("\"normalizer\": {\"type\": \"Sequence\", \"normalizers\": [" THOUSANDFOLD
                       "," THOUSANDFOLD "," THOUSANDFOLD "]},");
    assert_int_equal(failure_of(t, (tokenize_order){.first = bytes_of("a")}).kind, ERR_TOO_LARGE);
    tokenizer_free(t);
}

TEST(limits_are_stated) {
    tokenizer *t = tokenizer_with("");
    tokenize_order tight = {.first = bytes_of("a"), .limit = 1};
    assert_mentions(failure_of(t, tight).text, "adds 2 of its own");
    char *huge = xcalloc(TOKENIZER_MAX_TEXT + 1, 1);
    tokenize_order vast = {.first = {huge, TOKENIZER_MAX_TEXT + 1}};
    assert_mentions(failure_of(t, vast).text, "longer than 16 MiB");
    free(huge);
    tokenizer_free(t);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_knows_its_tokens),
        cmocka_unit_test(the_padding_of_the_file_names_the_pad),
        cmocka_unit_test(what_is_cut_off_is_not_read),
        cmocka_unit_test(a_cached_first_text_gives_the_same_tokens_unread),
        cmocka_unit_test(a_text_cannot_outgrow_its_charge),
        cmocka_unit_test(limits_are_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
