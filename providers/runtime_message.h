/* Makes ONNX Runtime's messages fit for users. */
#pragma once

/* One line, without source locations, C++ signatures or boilerplate. The caller frees it. */
char *runtime_message_clean(const char *text);
