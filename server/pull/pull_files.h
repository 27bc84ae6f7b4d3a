/* Puts all that makes up a model on the stage: its file, its weights, the hub's config files and
 * tokenizer, its settings, and the record of where they came from. */
#pragma once

#include "server/pull/pull_plan.h"
#include "server/pull/stage.h"

bool pull_files(const pull_plan *plan, http_client *c, stage *s, error *err);
