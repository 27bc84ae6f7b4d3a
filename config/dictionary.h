/* The characters that a CTC recogniser's classes stand for. Constant once the model has loaded. */
#pragma once

#include "base/pairs.h"
#include "config/text_file.h"

/* The metadata's key, in PaddleOCR's models as RapidOCR has them. */
#define DICTIONARY_KEY "character"

typedef struct dictionary {
    line_list entries; /* exactly as they are listed */
    const char *origin;
    bool blank_is_last; /* and not class 0 */
} dictionary;

/* From the text of labels.txt if there is any, else from the metadata. */
bool dictionary_read(const char *label_text, const pair_list *metadata, dictionary *out,
                     error *err);
void dictionary_free(dictionary *d);

/* Whether it suits a model with so many classes. It may list them all, or all but the blank, or
 * lack a last class for the space as well. */
bool dictionary_check(const dictionary *d, size_t classes, error *err);
/* For one that does. NULL for the blank. */
const char *dictionary_entry(const dictionary *d, size_t classes, size_t index);
