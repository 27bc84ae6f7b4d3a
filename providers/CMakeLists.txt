find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)

add_layer(providers
    SOURCES backend.c cpu.c cuda.c cuda_driver.c cuda_libraries.c dependencies.c device_lock.c library.c nvml.c
            openvino.c pip_libraries.c plugin.c report.c runtime.c runtime_message.c self_test.c
            vulkan.c webgpu.c
    USES ipc config onnxruntime_header ${CMAKE_DL_LIBS})
target_include_directories(providers SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})

# Headers only: nothing of NVIDIA's is linked. See nvidia_api.h.
option(INFERD_CUDA_HEADERS "Compile against NVIDIA's headers where they are installed" ON)
foreach(header cuda cudnn nvml)
    find_path(${header}_INCLUDE_DIR ${header}.h HINTS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda
              PATH_SUFFIXES include)
    if(INFERD_CUDA_HEADERS AND ${header}_INCLUDE_DIR)
        target_include_directories(providers SYSTEM PRIVATE ${${header}_INCLUDE_DIR})
    endif()
endforeach()
