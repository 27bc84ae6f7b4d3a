add_layer(runners USES event ipc config)
set_source_files_properties(device_set.c PROPERTIES
    COMPILE_DEFINITIONS INFERD_DEFAULT_RUNTIME="${ONNXRUNTIME_LIBRARY}")
