# One program is linked twice, the second time so that the loader sees a processor with no
# extensions. Where base/vectorised.h builds no twins, it can only be compared with another build's.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(checksums OBJECT checksums.c)
target_link_libraries(checksums PUBLIC image)
add_executable(twin_vector)
target_link_libraries(twin_vector PRIVATE checksums)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR INFERD_SANITIZE MATCHES thread)
    return()
endif()

add_executable(twin_portable plain_processor.c)
target_link_libraries(twin_portable PRIVATE checksums)
target_link_options(twin_portable PRIVATE LINKER:--wrap=__cpu_indicator_init)

add_test(NAME twins COMMAND sh -c [[
    ./twin_vector "$0" >vector.txt && ./twin_portable "$0" >portable.txt &&
    diff vector.txt portable.txt]] ${PROJECT_SOURCE_DIR}/tests/data/images/wide-gamut.jpg)
