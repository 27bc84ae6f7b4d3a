# The libraries that the system tests put in the place of ONNX Runtime's and NVIDIA's.

add_library(stand_in OBJECT stand_in.c)
set_target_properties(stand_in PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_link_libraries(stand_in PUBLIC Threads::Threads)

# Leaves stand-ins/FOLDER/FILE in the build folder. FILE is also its target's name, and its soname.
function(add_stand_in folder file)
    add_library(${file} SHARED ${ARGN})
    set_target_properties(${file} PROPERTIES PREFIX "" SUFFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-ins/${folder}
                          BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
    # They define functions that are declared in their makers' headers.
    target_compile_options(${file} PRIVATE -Wno-missing-prototypes)
endfunction()

# A wrapper is passed as --runtime. It opens the real library by its real path, because through a
# link in another folder that one would not find the libraries that lie beside it.
function(add_wrapper folder file)
    file(REAL_PATH ${ONNXRUNTIME_LIBRARY} real_runtime)
    add_stand_in(${folder} ${file} wrapper.c faults.c recorder.c ${ARGN})
    target_compile_definitions(${file} PRIVATE REAL_RUNTIME="${real_runtime}")
    target_link_libraries(${file} PRIVATE stand_in onnxruntime_header ${CMAKE_DL_LIBS})
endfunction()

add_wrapper(cpu librecorder.so)
add_wrapper(cuda libcuda_build.so cuda_provider.c cuda_graphs.c)
target_compile_definitions(libcuda_build.so PRIVATE WITH_CUDA)

add_library(versions OBJECT versions.c)
set_target_properties(versions PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(versions PRIVATE -Wno-missing-prototypes)
set(cudnn_parts graph ops cnn adv heuristic engines_precompiled engines_runtime_compiled)
list(TRANSFORM cudnn_parts REPLACE ".+" "libcudnn_\\0.so.9")
set(needed libcublas.so.12 libcudart.so.12 libcudnn.so.9)
foreach(file libonnxruntime_providers_shared.so libonnxruntime_providers_cuda.so libnvrtc.so.12
             ${needed} ${cudnn_parts})
    add_stand_in(cuda ${file} $<TARGET_OBJECTS:versions>)
endforeach()
target_link_libraries(libonnxruntime_providers_cuda.so PRIVATE -Wl,--no-as-needed ${needed})

add_stand_in(driver libcuda.so.1 driver.c)
add_stand_in(driver libnvidia-ml.so.1 nvml.c)
target_link_libraries(libcuda.so.1 PRIVATE stand_in)
target_link_libraries(libnvidia-ml.so.1 PRIVATE stand_in)

# The dynamic loader runs it apart from the program, where no sanitizer can follow.
add_stand_in(audit libhider.so hider.c)
target_compile_options(libhider.so PRIVATE -fno-sanitize=all)
target_link_options(libhider.so PRIVATE -fno-sanitize=all)

add_stand_in(preload libuncounted_tcp.so uncounted_tcp.c)
target_compile_options(libuncounted_tcp.so PRIVATE -fno-sanitize=all)
target_link_options(libuncounted_tcp.so PRIVATE -fno-sanitize=all)

add_stand_in(preload libtroubles.so troubles.c)
target_compile_options(libtroubles.so PRIVATE -fno-sanitize=all)
target_link_options(libtroubles.so PRIVATE -fno-sanitize=all)

# For --op-library.
function(add_operators name step)
    add_stand_in(operators lib${name}.so operators.c)
    target_compile_definitions(lib${name}.so PRIVATE DOMAIN="test.${name}" STEP=${step})
    target_link_libraries(lib${name}.so PRIVATE onnxruntime_header)
endfunction()
add_operators(one 1)
add_operators(ten 10)
