#include "server/cli/naming.h"

#include <ctype.h>
#include <dirent.h>
#include <search.h>
#include <stdlib.h>
#include <strings.h>

#include "base/file.h"
#include "base/text.h"

#define PHOTO_EXTENSIONS "jpg jpeg jpe jfif png webp bmp gif tif tiff heic heif hif avif"
#define OTHER_IMAGE_EXTENSIONS                                                                     \
    "jxl jp2 j2k exr hdr psd ico qoi tga ppm pgm pnm pam pdf svg eps apng"

static bool is_among(const char *word, const char *list, const char *separators) {
    for (bytes each; take_word(&list, separators, &each);)
        if (bytes_are_like(each, word)) return true;
    return false;
}

static const char *extension_among(const char *path, const char *extensions) {
    const char *dot = strrchr(path_name(path), '.');
    return dot && is_among(dot + 1, extensions, " ") ? dot + 1 : NULL;
}

bool naming_is_photo(const char *name) {
    return extension_among(name, PHOTO_EXTENSIONS);
}

bool naming_is_json(const char *name) {
    return extension_among(name, "json jsonl ndjson");
}

bool naming_is_systems_own(const char *name) {
    /* Synology's, QNAP's, NetApp's, Windows', macOS's, Netatalk's and fsck's. */
    static const char names[] = "@eaDir/@tmp/@sharebin/@SynoResource/#recycle/#snapshot/"
                                "@Recycle/@Recently-Snapshot/@__thumb/@Transcode/~snapshot/"
                                "$RECYCLE.BIN/RECYCLER/System Volume Information/__MACOSX/"
                                "Network Trash Folder/Temporary Items/lost+found";
    return name[0] == '.' || is_among(name, names, "/");
}

const char *naming_file_extension(const char *output) {
    return output && !path_is_folder(output)
               ? extension_among(output, PHOTO_EXTENSIONS " " OTHER_IMAGE_EXTENSIONS)
               : NULL;
}

result_format naming_format_of(const char *extension) {
    return is_among(extension, "png", " ")                 ? FORMAT_PNG
           : is_among(extension, "webp", " ")              ? FORMAT_WEBP
           : is_among(extension, "jpg jpeg jpe jfif", " ") ? FORMAT_JPEG
                                                           : FORMAT_JSON;
}

const char *naming_extension_of(result_format format) {
    return format == FORMAT_WEBP ? "webp" : format == FORMAT_JPEG ? "jpg" : "png";
}

static size_t stem_size(const char *path) {
    const char *dot = strrchr(path_name(path), '.');
    return dot && dot != path_name(path) ? (size_t)(dot - path) : strlen(path);
}

bool naming_is_cutout(const char *name) {
    const char *mark = strstr(name, "_nbg"), *end = name + stem_size(name);
    return mark && ((end - mark >= 4 && strncmp(end - 4, "_nbg", 4) == 0) ||
                    (end - mark >= 12 && strncmp(end - 12, "_nbg_cropped", 12) == 0));
}

/* "a_nbg (1).png", "a_nbg copy.png", "a_nbg - Copy.png", "a_nbg_cropped(2).png" */
bool naming_is_copy_of_cutout(const char *name) {
    const char *mark = strstr(name, "_nbg");
    return mark && !isalnum((unsigned char)mark[strlen("_nbg")]);
}

/* Trees of texts: the folders that have been read, their photos' stems, and those that repeat. */
typedef struct stem_index {
    void *folders, *stems, *repeats;
} stem_index;

static int compare_keys(const void *a, const void *b) {
    return strcmp(a, b);
}

/* Whether it is new to the tree, which then has a copy. */
static bool add_key(void **tree, const char *key) {
    return !tfind(key, tree, compare_keys) && tsearch(xstrdup(key), tree, compare_keys);
}

/* In lower case, since the results may go to a disk that ignores it. The caller frees it. */
static char *stem_key(const char *folder, const char *name) {
    char *key = xasprintf("%s/%.*s", folder, (int)stem_size(name), name);
    for (char *c = key + strlen(folder); *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return key;
}

static void index_folder(stem_index *known, const char *folder) {
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (entry->d_type == DT_DIR || !naming_is_photo(entry->d_name)) continue;
        char *key = stem_key(folder, entry->d_name);
        if (!add_key(&known->stems, key)) add_key(&known->repeats, key);
        free(key);
    }
    closedir(listing);
}

/* Asks the disk, because another run may be given the twin, and would find this one's result. */
static bool has_twin_beside(stem_index *known, const char *path) {
    char *folder = path_folder(path), *key = stem_key(folder, path_name(path));
    if (add_key(&known->folders, folder)) index_folder(known, folder);
    bool found = tfind(key, naming_is_photo(path) ? &known->repeats : &known->stems, compare_keys);
    free(key);
    free(folder);
    return found;
}

static int compare_stems(const work_item *a, const work_item *b) {
    size_t x = stem_size(a->output), y = stem_size(b->output);
    int order = strncasecmp(a->output, b->output, MIN(x, y));
    return order ? order : (x > y) - (x < y);
}

static int by_stem(const void *a, const void *b) {
    int order = compare_stems(a, b);
    return order ? order : strcmp(((const work_item *)a)->input, ((const work_item *)b)->input);
}

/* In a sorted list: a photo that was named twice, or both by itself and through its folder. */
static size_t drop_repeats(work_item *items, size_t count) {
    size_t kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (by_stem(&items[kept - 1], &items[i]) == 0)
            work_item_free(&items[i]);
        else
            items[kept++] = items[i];
    }
    return kept;
}

static int compare_texts(const void *a, const void *b) {
    return strcasecmp(a, b);
}

static void forget(void *item) {
    (void)item;
}

size_t naming_name_outputs(work_item *items, size_t count, const char *suffix) {
    void *taken = NULL;
    stem_index known = {0};
    bool follows_twin = false;
    qsort(items, count, sizeof *items, by_stem);
    count = drop_repeats(items, count);
    for (work_item *item = items, *end = item + count; item < end; item++) {
        bool precedes_twin = item + 1 < end && compare_stems(item, item + 1) == 0;
        char *base = item->output, *dot = base + stem_size(base);
        if (*dot)
            *dot =
                follows_twin || precedes_twin || has_twin_beside(&known, item->input) ? '_' : '\0';
        follows_twin = precedes_twin;

        item->output = xasprintf("%s%s", base, suffix);
        for (int n = 2; tfind(item->output, &taken, compare_texts); n++) {
            free(item->output);
            item->output = xasprintf("%s_%d%s", base, n, suffix);
        }
        tsearch(item->output, &taken, compare_texts);
        free(base);
    }
    tdestroy(taken, forget);
    tdestroy(known.folders, free);
    tdestroy(known.stems, free);
    tdestroy(known.repeats, free);
    return count;
}
