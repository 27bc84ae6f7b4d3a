/* Turns text into a model's token ids, as Hugging Face's `tokenizers` does with the same
 * tokenizer.json. Nothing changes after loading, so any number of threads may encode at once.
 * Loading and encoding are heavy work: neither belongs on the loop. */
#pragma once

#include "base/buffer.h"

#define TOKENIZER_MAX_FILE (64 * MIB)
#define TOKENIZER_MAX_TEXT (16 * MIB)

typedef struct tokenizer tokenizer;

/* A missing file is ERR_NOT_FOUND. A component or option that is not supported is ERR_UNSUPPORTED,
 * and is named. The file's `truncation` and `padding` are left over from training, and are not
 * applied. */
tokenizer *tokenizer_load(const char *path, error *err);
/* The same for a file's contents, which are overwritten, and may be freed afterwards. */
tokenizer *tokenizer_parse(buffer *json, error *err);
void tokenizer_free(tokenizer *t);

/* One more than the highest id. */
size_t tokenizer_id_count(const tokenizer *t);
/* As the vocabulary spells it, such as "[CLS]" or "##ing". Empty for an id that has no token. */
bytes tokenizer_token_text(const tokenizer *t, uint32_t id);
bool tokenizer_find(const tokenizer *t, bytes token_text, uint32_t *id);
/* Whether the file marks it as special, as it does [CLS] and [UNK], wherever it came from. */
bool tokenizer_is_special(const tokenizer *t, uint32_t id);
/* That of the file's `padding`, or else of a token with a usual name, such as [PAD]. */
bool tokenizer_pad_id(const tokenizer *t, uint32_t *id);
/* How many tokens the template puts around one text, or around a pair. */
size_t tokenizer_template_size(const tokenizer *t, bool pair);

typedef enum token_source { FROM_FIRST, FROM_SECOND, FROM_TEMPLATE } token_source;

typedef struct token {
    uint32_t id;
    /* Bytes of its own text, on the borders of characters. Tokens may share a range. Those of the
     * template have zeros. */
    uint32_t start, end;
    /* Counts the pre-tokenizer's words in its own text. After a cut on the left, only the
     * differences between these mean anything. */
    uint32_t word;
    uint16_t type_id;
    uint8_t source; /* a token_source */
} token;

typedef struct encoding {
    token *tokens;
    size_t count;
    bool truncated;
} encoding;

/* What has been found of a text that is first in many pairs, as a query is. Zeroed, it is empty. */
typedef struct piece_cache {
    buffer pieces; /* the caller frees them */
    size_t wanted; /* an order that needs no more than this many need not read the text */
} piece_cache;

typedef struct tokenize_order {
    bytes first, second;
    bool pair;          /* `second` counts, even if it is empty */
    size_t limit;       /* on the tokens, the template's included; 0 for none */
    bool cut_left;      /* keeps the end of a text that is too long, and not its start */
    bool no_template;   /* the library's add_special_tokens=False */
    bool lowercase;     /* before all else, as sentence-transformers' do_lower_case asks */
    piece_cache *cache; /* NULL, or shared by orders that differ only in `second` */
} tokenize_order;

/* The most bytes that tokenizer_encode() holds at once for this order, with its result and what it
 * adds to the cache. Reads only sizes, so it may be called on the loop. */
size_t tokenizer_memory(const tokenize_order *order);

/* Of a pair that is too long, the shorter text keeps up to half of the room. Fails with ERR_INVALID
 * for a text that is not UTF-8, or a limit that the template alone exceeds, and with ERR_TOO_LARGE
 * for a text that is beyond TOKENIZER_MAX_TEXT or would outgrow tokenizer_memory(). After a
 * success the caller frees `out`, which holds `count` tokens and no more. */
bool tokenizer_encode(const tokenizer *t, const tokenize_order *order, encoding *out, error *err);
void encoding_free(encoding *e);
