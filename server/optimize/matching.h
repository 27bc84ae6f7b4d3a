/* Which of the objects or entities in one answer the other has too. For any thread. */
#pragma once

#include "server/optimize/answer.h"
#include "server/optimize/comparison.h"

/* The score is the share of both answers' items that are matched, and the weight their number. */
comparison match_objects(const answer *original, const answer *other);
comparison match_entities(const answer *original, const answer *other);
