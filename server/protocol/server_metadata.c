#include "base/json_write.h"
#include "server/protocol/reports.h"

void report_server(buffer *out, const registry *reg) {
    buffer_puts(out, "{\"name\":");
    json_put_string(out, bytes_of(reg->options->id));
    buffer_puts(out, ",\"version\":\"" INFERD_VERSION "\",\"extensions\":["
                     "\"binary_tensor_data\",\"classification\",\"model_configuration\","
                     "\"model_repository\",\"schedule_policy\",\"sequence\",\"statistics\"");
    if (reg->options->allow_client_shm) buffer_puts(out, ",\"system_shared_memory\"");
    buffer_puts(out, "]}");
}
