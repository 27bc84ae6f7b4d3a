/* The files with which a model takes text: tokenizer.json, and those that config/text_folder.h
 * reads beside it. */
#pragma once

#include "server/pull/hub.h"
#include "server/pull/stage.h"

/* Stages those that the hub has for `model`, the path of the graph there, and that `folder` lacks.
 * Without a tokenizer.json on the hub it stages none. */
bool pull_text_files(const hub *h, stage *s, const char *model, const char *folder, error *err);
