/* tokenizer.json, and text. The input is a byte of options, a byte that is the limit, and then
 * three sections: the file, a text and a second text.
 *
 * The file is read, or refused with a reason. Tokens keep to the limit, and their offsets lie on
 * the borders of their text's characters. Only an encoding that fills the limit is said to be cut.
 */
#include "base/text.h"
#include "fuzz.h"
#include "text/tokenizer.h"

static void check_token(const tokenizer *t, const tokenize_order *order, const token *k) {
    if (k->source == FROM_TEMPLATE) {
        REQUIRE(!order->no_template);
        return;
    }
    REQUIRE(k->source == FROM_FIRST || order->pair);
    REQUIRE(k->id < tokenizer_id_count(t));
    bytes text = k->source == FROM_FIRST ? order->first : order->second;
    REQUIRE(k->start <= k->end && k->end <= text.size);
    REQUIRE(utf8_valid((bytes){text.data + k->start, k->end - k->start}));
}

static void check_encoding(const tokenizer *t, const tokenize_order *order) {
    error err = {0};
    encoding e;
    if (!tokenizer_encode(t, order, &e, &err)) {
        REQUIRE(is_explained(&err));
        return;
    }
    REQUIRE(order->limit == 0 || e.count <= order->limit);
    REQUIRE(!e.truncated || e.count == order->limit);
    for (size_t i = 0; i < e.count; i++)
        check_token(t, order, &e.tokens[i]);
    encoding_free(&e);
}

void fuzz_one(bytes input) {
    uint8_t options = take_byte(&input), limit = take_byte(&input);
    buffer json = copy_padded(take_section(&input), 0);
    buffer first = copy_padded(take_section(&input), 0), second = copy_padded(input, 0);
    error err = {0};
    tokenizer *t = tokenizer_parse(&json, &err);
    buffer_free(&json);
    REQUIRE(t || is_explained(&err));

    tokenize_order order = {.first = buffer_view(&first),
                            .second = buffer_view(&second),
                            .limit = limit,
                            .pair = options & 1,
                            .cut_left = options & 2,
                            .no_template = options & 4,
                            .lowercase = options & 8};
    if (t) check_encoding(t, &order);
    tokenizer_free(t);
    buffer_free(&first);
    buffer_free(&second);
}
