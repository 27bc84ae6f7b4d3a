/* The table of routes. */
#pragma once

#include "server/api/router.h"

extern const route routes[];
