#include "image/reading_order.h"
#include "unit.h"

#define DEGREE (M_PI / 180)

/* Its lines are added in the order that they should be read. */
typedef struct page {
    rectangle boxes[100];
    size_t count;
} page;

static void add(page *p, double left, double row, double width) {
    p->boxes[p->count++] = (rectangle){{left + width / 2, 30 * row}, width, 24, 0};
}

static void add_column(page *p, double left, double row, size_t lines, double width) {
    for (size_t i = 0; i < lines; i++)
        add(p, left, row + (double)i, i % 5 == 4 ? width / 3 : width - (double)(i % 3) * 15);
}

static void assert_read_as_added(const page *p, bool columns) {
    static const double angles[] = {0, 2.5, -14, 40, 90, 180, 177, 270};
    for (size_t n = 0; n < COUNT_OF(angles); n++) {
        double angle = angles[n] * DEGREE;
        rectangle boxes[COUNT_OF(p->boxes)];
        size_t order[COUNT_OF(boxes)];
        for (size_t i = 0; i < p->count; i++) {
            rectangle r = p->boxes[p->count - 1 - i];
            boxes[i] = (rectangle){point_turn(r.centre, angle), r.width, r.height, angle};
        }
        assert_true(fabs(remainder(reading_angle(boxes, p->count) - angle, M_PI)) < 1e-9);
        reading_order(boxes, p->count, angle, columns, order);
        for (size_t i = 0; i < p->count; i++)
            assert_int_equal(order[i], p->count - 1 - i);
    }
}

TEST(each_price_follows_its_item) {
    page p = {0};
    add(&p, 150, 0, 200);
    for (int row = 1; row < 12; row++) {
        add(&p, 0, row, 250 + row * 5);
        add(&p, 440, row - 0.1, 60);
    }
    assert_read_as_added(&p, true);
}

TEST(a_table_goes_by_rows_even_with_long_cells) {
    page p = {0};
    for (int row = 0; row < 10; row++) {
        add(&p, 0, row, 200 + row % 4 * 60);
        add(&p, 420, row, 180 + row % 3 * 90);
        add(&p, 820, row, 50);
    }
    assert_read_as_added(&p, true);
}

TEST(columns_go_in_turn_between_a_heading_and_a_footer) {
    for (int columns = 2; columns <= 4; columns++) {
        page p = {0};
        add(&p, 100, 0, 330 * columns - 200);
        for (int i = 0; i < columns; i++)
            add_column(&p, 330 * i, 2 + 0.3 * i, 12 - (size_t)i, 300);
        add(&p, 0, 20, 100);
        add(&p, 500, 20, 30);
        assert_read_as_added(&p, true);
    }
}

TEST(a_line_across_the_page_begins_new_columns) {
    page p = {0};
    for (int row = 0; row < 20; row += 10) {
        add(&p, 0, row, 800);
        add_column(&p, 0, row + 1, 8, 390);
        add_column(&p, 410, row + 1, 8, 390);
    }
    assert_read_as_added(&p, true);
}

TEST(columns_can_be_turned_off) {
    page p = {0};
    for (int row = 0; row < 8; row++) {
        add(&p, 0, row, 300);
        add(&p, 330, row, 300);
    }
    assert_read_as_added(&p, false);
}

TEST(rows_are_followed_on_a_page_that_is_seen_from_one_side) {
    for (int side = -1; side <= 1; side += 2) {
        page p = {0};
        for (int row = -8; row < 12; row++) {
            add(&p, 0, row, 150 + (row + 8) % 3 * 30);
            add(&p, 300, row, 20);
            add(&p, 440, row, 60);
        }
        double spread = side * 0.0006;
        for (rectangle *r = p.boxes; r < p.boxes + p.count; r++) {
            r->angle = 0.8 * atan(spread * r->centre.y); /* a detector's boxes lean too little */
            r->centre.y *= 1 + spread * r->centre.x;
        }
        size_t order[COUNT_OF(p.boxes)];
        reading_order(p.boxes, p.count, reading_angle(p.boxes, p.count), true, order);
        for (size_t i = 0; i < p.count; i++)
            assert_int_equal(order[i], i);
    }
}

TEST(a_crooked_last_line_bends_no_rows) {
    page p = {0};
    for (int row = 0; row < 6; row++) {
        add(&p, 0, row, 120);
        add(&p, 440, row, 60);
    }
    p.boxes[p.count++] = (rectangle){{250, 260}, 400, 50, 15 * DEGREE};
    size_t order[COUNT_OF(p.boxes)];
    reading_order(p.boxes, p.count, 0, true, order);
    for (size_t i = 0; i < p.count; i++)
        assert_int_equal(order[i], i);
}

TEST(a_stamp_does_not_tilt_the_page) {
    page p = {0};
    add_column(&p, 0, 0, 6, 400);
    p.boxes[p.count++] = (rectangle){{200, 100}, 500, 50, 30 * DEGREE};
    assert_true(fabs(reading_angle(p.boxes, p.count)) < 1e-9);
    assert_true(reading_angle(p.boxes, 0) == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_price_follows_its_item),
        cmocka_unit_test(a_table_goes_by_rows_even_with_long_cells),
        cmocka_unit_test(columns_go_in_turn_between_a_heading_and_a_footer),
        cmocka_unit_test(a_line_across_the_page_begins_new_columns),
        cmocka_unit_test(columns_can_be_turned_off),
        cmocka_unit_test(rows_are_followed_on_a_page_that_is_seen_from_one_side),
        cmocka_unit_test(a_crooked_last_line_bends_no_rows),
        cmocka_unit_test(a_stamp_does_not_tilt_the_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
