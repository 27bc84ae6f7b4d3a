add_layer(engine
    SOURCES batch.c binding.c binding_cache.c confine.c crash.c describe.c diagnose.c example.c
            executor.c feed.c op_libraries.c session.c spin_wait.c tuner.c value_view.c values.c
            worker.c
    USES graph providers)

add_executable(inferd-runner main.c locale.c)
target_link_libraries(inferd-runner PRIVATE engine)
target_link_options(inferd-runner PRIVATE LINKER:--export-dynamic-symbol=__newlocale)

# AddressSanitizer must find the C++ runtime as it starts, or the first exception inside ONNX Runtime
# kills it. That has to be ONNX Runtime's own copy, if it has one: an older one would shadow it.
if(INFERD_SANITIZE MATCHES address)
    cmake_path(GET ONNXRUNTIME_LIBRARY PARENT_PATH folder)
    set(cxx_runtime -l:libstdc++.so.6)
    if(EXISTS ${folder}/libstdc++.so.6)
        set(cxx_runtime ${folder}/libstdc++.so.6)
    endif()
    target_link_libraries(inferd-runner PRIVATE -Wl,--no-as-needed ${cxx_runtime})
endif()
