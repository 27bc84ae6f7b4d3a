#include "server/tasks/vision/line_turns.h"

/* Lengths, in heights. Below the first a box has no direction; below the second, a few letters. */
#define OBLONG 1.5
#define SHORT 3

/* Of the direction model. */
#define SURELY_TURNED 0.9
#define SURELY_NOT 0.01

/* Of the recogniser, which gives a line that is upside down 0.6 to 0.9. */
#define GOOD_SCORE 0.95
#define FAIR_SCORE 0.8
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

static void plan_along(turning_line *l, bool is_page_turned) {
    if (is_page_turned) l->upside_down = 1 - l->upside_down;
    l->box = rectangle_turn(l->box, is_page_turned ? 2 : 0);
    bool starts_turned = l->upside_down > SURELY_TURNED && l->box.width >= SHORT * l->box.height;
    l->turns[!starts_turned] = 2;
    l->count = l->upside_down < SURELY_NOT ? 1 : 2;
}

/* It may also be one narrow character that stands upright, such as a 1. */
static void plan_across(turning_line *l, bool is_page_turned) {
    int likelier = (l->upside_down > SURELY_TURNED) == is_page_turned ? 1 : -1;
    bool is_short = l->box.width < SHORT * l->box.height;
    l->box = rectangle_turn(l->box, is_page_turned ? 1 : -1);
    l->turns[is_short] = likelier;
    l->turns[is_short + 1] = -likelier;
    l->count = 3;
}

double line_turns_plan(turning_line *lines, size_t count, double axis) {
    double votes = 0;
    for (const turning_line *l = lines; l < lines + count; l++)
        if (!lies_across(l->box, axis) && fabs(l->upside_down - 0.5) > SURELY_TURNED - 0.5)
            votes += copysign(l->box.width / l->box.height, l->upside_down - 0.5);
    bool is_turned = votes >= SHORT;
    for (turning_line *l = lines; l < lines + count; l++)
        (lies_across(l->box, axis) ? plan_across : plan_along)(l, is_turned);
    return is_turned ? axis + M_PI : axis;
}

rectangle line_turns_next(const turning_line *l) {
    return rectangle_turn(l->box, l->turns[l->tried]);
}

static double merit_of(const turning_line *l, reading read) {
    int turn = l->turns[l->tried];
    if (turn == 0) return read.score + PAGE_BONUS;
    /* What is no text at all must not get several chances to pass for some. */
    if (l->tried > 0 && read.score < FAIR_SCORE) return 0;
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
    return ++l->tried < l->count && (is_contested || l->best.reading.score < GOOD_SCORE);
}
