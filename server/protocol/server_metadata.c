#include "server/protocol/reports.h"

void report_server(buffer *out, const registry *reg) {
    buffer_puts(out, "{\"name\":\"inferd\",\"version\":\"" INFERD_VERSION "\",\"extensions\":["
                     "\"binary_tensor_data\",\"classification\",\"model_configuration\","
                     "\"model_repository\",\"schedule_policy\",\"sequence\",\"statistics\"");
    if (reg->options->allow_client_shm) buffer_puts(out, ",\"system_shared_memory\"");
    buffer_puts(out, "]}");
}
