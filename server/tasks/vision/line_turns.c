#include "server/tasks/vision/line_turns.h"

/* Lengths, in heights. Below the first a box has no direction; below the second, a few letters. */
#define OBLONG 1.5
#define SHORT 3

/* Of the direction model. */
#define SURELY_TURNED 0.9
#define SURELY_NOT 0.01

/* Of the recogniser, which gives a line that is upside down 0.6 to 0.9. */
#define GOOD_SCORE 0.95
#define FAIR_SCORE 0.9
#define POOR_SCORE 0.8
#define PAGE_BONUS 0.02

static bool lies_across(rectangle box, double axis) {
    return fabs(remainder(box.angle - axis, M_PI)) > M_PI_4;
}

turning_line line_turns_begin(rectangle box, double axis) {
    /* The smallest box around a lone character lies at any angle at all. */
    if (box.width < OBLONG * box.height) {
        box = rectangle_facing(box, axis);
        box.angle = axis;
    } else if (box.width < SHORT * box.height && lies_across(box, axis)) {
        box.angle = axis + M_PI_2;
    }
    /* Across the page, it is first taken to read downwards, as Chinese does. */
    double off = remainder(box.angle - axis - M_PI_4, M_PI) + M_PI_4;
    box.angle = axis + off;
    return (turning_line){.best.box = box, .box = box, .upside_down = 0.5, .merit = -1};
}

bool line_turns_may_ask(const turning_line *l) {
    return l->box.width >= OBLONG * l->box.height;
}

bool line_turns_are_unclear(const turning_line *l) {
    return l->box.width < SHORT * l->box.height;
}

bool line_turns_seem_reversed(const turning_line *lines, size_t count, double axis) {
    double votes = 0;
    for (const turning_line *l = lines; l < lines + count; l++)
        if (!lies_across(l->box, axis) && fabs(l->upside_down - 0.5) > SURELY_TURNED - 0.5)
            votes += copysign(l->box.width / l->box.height, l->upside_down - 0.5);
    return votes >= SHORT;
}

/* Unless its lines are nearly all upside down, a photo is taken to be upright. */
bool line_turns_read_reversed(const turning_line *lines, size_t count, double axis,
                              bool otherwise) {
    size_t forwards = 0, backwards = 0;
    for (const turning_line *l = lines; l < lines + count; l++)
        if (l->best.reading.score >= POOR_SCORE && !lies_across(l->best.box, axis))
            *(cos(l->best.box.angle - axis) > 0 ? &forwards : &backwards) +=
                l->best.reading.characters;
    return forwards + backwards == 0 ? otherwise : backwards > (axis > M_PI_4 ? 1 : 9) * forwards;
}

static void plan_along(turning_line *l, bool is_page_reversed) {
    if (is_page_reversed) l->upside_down = 1 - l->upside_down;
    l->box = rectangle_turn(l->box, is_page_reversed ? 2 : 0);
    bool starts_turned = l->upside_down > SURELY_TURNED && !line_turns_are_unclear(l);
    l->turns[!starts_turned] = 2;
    l->count = 2;
}

/* It may also be one narrow character that stands upright, such as a 1. */
static void plan_across(turning_line *l, bool is_page_reversed) {
    int likelier = (l->upside_down > SURELY_TURNED) == is_page_reversed ? 1 : -1;
    bool is_short = line_turns_are_unclear(l);
    l->box = rectangle_turn(l->box, is_page_reversed ? 1 : -1);
    l->turns[is_short] = likelier;
    l->turns[is_short + 1] = -likelier;
    l->count = 3;
}

void line_turns_plan(turning_line *l, double axis, bool is_page_reversed) {
    (lies_across(l->box, axis) ? plan_across : plan_along)(l, is_page_reversed);
}

rectangle line_turns_next(const turning_line *l) {
    return rectangle_turn(l->box, l->turns[l->tried]);
}

static double merit_of(const turning_line *l, reading read) {
    int turn = l->turns[l->tried];
    if (turn == 0) return read.score + PAGE_BONUS;
    /* What is no text at all must not get several chances to pass for some. */
    if (l->tried > 0 && read.score < POOR_SCORE) return 0;
    /* Turned, a 7 makes a fine L. */
    if (l->tried > 0 && read.characters == 1) return read.score / 2;
    /* Two characters, one above the other, can read well as one. */
    return turn != 2 && read.characters > 1 ? read.score + 2 * PAGE_BONUS : read.score;
}

bool line_turns_note(turning_line *l, reading read) {
    double merit = merit_of(l, read);
    if (merit > l->merit) {
        l->best = (text_line){line_turns_next(l), read};
        l->merit = merit;
    }
    bool is_contested = l->turns[l->tried] == 0 && (l->upside_down > 0.5 || l->count == 3);
    double enough = l->upside_down < SURELY_NOT ? FAIR_SCORE : GOOD_SCORE;
    return ++l->tried < l->count && (is_contested || l->best.reading.score < enough);
}
