add_subdirectory(unit)

# The system tests pass this library as --runtime. It opens the real one by its real path, because
# through a link in another folder that one would not find the libraries that lie beside it.
file(REAL_PATH ${ONNXRUNTIME_LIBRARY} real_runtime)
add_library(recorder MODULE system/runtime/recorder.c)
target_compile_definitions(recorder PRIVATE REAL_RUNTIME="${real_runtime}")
target_link_libraries(recorder PRIVATE onnxruntime_header Threads::Threads ${CMAKE_DL_LIBS})
