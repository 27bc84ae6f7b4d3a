add_layer(runners USES event ipc config)
set_source_files_properties(default_runtime.c PROPERTIES
    COMPILE_DEFINITIONS INFERD_DEFAULT_RUNTIME="${ONNXRUNTIME_LIBRARY}")
