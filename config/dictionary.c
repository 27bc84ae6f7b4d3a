#include "config/dictionary.h"

#include "config/label_file.h"

/* Lines that start with a bracket and a quote are entries, unless the whole text is JSON. */
static bool is_json_list(const char *text) {
    json_t *list = json_loads(text, 0, NULL);
    bool is = json_is_string(json_array_get(list, 1));
    json_decref(list);
    return is;
}

/* Numbered or padded lines would fit the classes, and put their numbers and spaces in the text. */
static bool check_lines(const dictionary *d, error *err) {
    size_t spaced = 0;
    for (size_t i = 0; i < d->entries.count; i++)
        spaced += strpbrk(d->entries.items[i], " \t") && d->entries.items[i][1];
    return 2 * spaced <= d->entries.count ||
           error_set(err, ERR_INVALID,
                     "most lines of its dictionary, from %s, have a space or a tab in them; put "
                     "only the character on each line, or if those are meant, use a JSON list",
                     d->origin);
}

bool dictionary_read(const char *label_text, const pair_list *metadata, dictionary *out,
                     error *err) {
    const char *text = *label_text ? label_text : pairs_find(metadata, bytes_of(DICTIONARY_KEY));
    out->origin = *label_text ? "labels.txt" : "its metadata";
    if (text && is_json_list(text)) {
        labels_from_literal(text, &out->entries);
    } else if (text) {
        text_split_whole_lines(text, &out->entries);
        if (!check_lines(out, err)) return false;
    }
    return out->entries.count > 0 ||
           error_set(err, ERR_INVALID,
                     "it has no dictionary: its metadata has no '" DICTIONARY_KEY
                     "', so it needs a labels.txt with a line for each character");
}

void dictionary_free(dictionary *d) {
    line_list_free(&d->entries);
}

/* An empty first entry can be nothing else. */
static bool lists_blank(const dictionary *d, size_t classes) {
    return d->entries.count == classes || (!d->blank_is_last && !*d->entries.items[0]);
}

bool dictionary_check(const dictionary *d, size_t classes, error *err) {
    size_t named = d->entries.count + !lists_blank(d, classes);
    return named == classes || named + 1 == classes ||
           error_set(err, ERR_INVALID,
                     "its dictionary, from %s, has %zu entries, but it has %zu classes; it needs "
                     "one for each, and may leave out only the blank and a last space",
                     d->origin, d->entries.count, classes);
}

const char *dictionary_entry(const dictionary *d, size_t classes, size_t index) {
    if (index == (d->blank_is_last ? classes - 1 : 0)) return NULL;
    index -= !d->blank_is_last && !lists_blank(d, classes);
    return index < d->entries.count ? d->entries.items[index] : " ";
}
