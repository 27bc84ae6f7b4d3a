#include "server/protocol/reports.h"

void report_server(buffer *out, const registry *reg) {
    (void)reg;
    buffer_puts(out, "{\"name\":\"inferd\",\"version\":\"" INFERD_VERSION "\",\"extensions\":["
                     "\"binary_tensor_data\",\"classification\",\"model_configuration\","
                     "\"model_repository\",\"schedule_policy\",\"statistics\"]}");
}
