#include "server/tasks/vision/ctc.h"

#include "base/best_score.h"

static bool check_steps(const tensor *steps, const dictionary *d, error *err) {
    shape s = steps->shape;
    if (best_score_count(steps) == 0) return true;
    s.dims[s.rank - 1] = best_scores(steps)->classes;
    if (s.rank > 3 || (s.rank == 3 && s.dims[0] != 1 && s.dims[1] != 1))
        return error_set(err, ERR_INVALID,
                         "its output for one line has the shape %s, and not [1,steps,classes] or "
                         "[steps,1,classes]",
                         shape_text(&s).text);
    return dictionary_check(d, best_scores(steps)->classes, err);
}

bool ctc_read(const tensor *steps, const dictionary *d, charged_buffer *text, reading *out,
              error *err) {
    if (!check_steps(steps, d, err)) return false;
    *out = (reading){.start = text->data.size, .weakest = 1};
    const best_score *first = best_scores(steps), *end = first + best_score_count(steps);
    double total = 0;
    bool has_print = false;
    /* Repeats are merged before blanks are dropped, since a blank is what parts two alike. */
    for (const best_score *step = first, *next = first; step < end; step = next) {
        float peak = 0;
        for (; next < end && next->index == step->index; next++)
            peak = MAX(peak, next->probability);
        const char *entry = dictionary_entry(d, step->classes, step->index);
        if (!entry) continue;
        if (!charged_append(text, entry, strlen(entry), err)) return false;
        total += step->probability;
        out->characters++;
        if (!entry[strspn(entry, " ")]) continue;
        has_print = true;
        out->weakest = MIN(out->weakest, peak);
    }
    out->size = text->data.size - out->start;
    out->crowding = (double)out->characters / (double)MAX(end - first, 1);
    out->score = has_print ? total / (double)out->characters : 0;
    return true;
}
