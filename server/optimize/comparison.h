/* How far two answers to one sample agree. */
#pragma once

typedef struct comparison {
    double score;      /* in the measure's own terms */
    double weight;     /* 0 if neither answer had anything to compare, such as a box */
    double same_class; /* the share of its rows whose best class is still the first */
    /* Grows with the square of the difference, and long before the score moves. So it tells which
     * layers hurt. */
    double loss;
    double relevance[2]; /* for a measure that sets samples against each other */
} comparison;
