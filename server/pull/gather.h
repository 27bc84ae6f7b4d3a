/* Puts all that makes up a model on the stage: its file, its weights, the hub's config files, its
 * settings, and the record of where they came from. */
#pragma once

#include "server/pull/stage.h"
#include "server/pull/wish.h"

bool gather(const wish *w, courier *c, stage *s, error *err);
