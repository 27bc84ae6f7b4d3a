/* What an OCR pipeline must know of the families of its steps. */
#pragma once

#include "base/signature.h"
#include "config/image_settings.h"

#define TEXT_DETECTOR "PaddleOCR detector"
#define TEXT_DIRECTION "PaddleOCR direction"
#define TEXT_RECOGNIZER "PaddleOCR recogniser"

/* Whether an output could be a probability for each pixel, or one for upright and one for not. */
bool may_be_text_map(const tensor_spec *output, const image_settings *s);
bool may_be_text_direction(const tensor_spec *output);
