/* Takes the place of inferd-decoder, without starting a process. */
#pragma once

#include "base/buffer.h"

/* Borrows what every decoder from now on writes before it exits. */
void decoder_answers(bytes answer);
