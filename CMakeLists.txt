cmake_minimum_required(VERSION 3.21)
project(inferd VERSION 0.1.0 LANGUAGES C)

option(INFERD_WERROR "Treat warnings as errors" OFF)
set(INFERD_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
# Assertions guard thread and ownership rules, so they stay on.
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")

add_compile_definitions(_GNU_SOURCE INFERD_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wstrict-prototypes -Wmissing-prototypes
                    -Wformat=2)
if(INFERD_WERROR)
    add_compile_options(-Werror)
endif()
if(INFERD_SANITIZE)
    add_compile_options(-fsanitize=${INFERD_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${INFERD_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
include(cmake/Deflate.cmake)
include(cmake/Embed.cmake)
include(cmake/Hardening.cmake)
include(cmake/Layer.cmake)
include(cmake/OnnxRuntime.cmake)

add_subdirectory(base)
add_subdirectory(config)
add_subdirectory(providers)
add_subdirectory(engine)
add_subdirectory(image)
add_subdirectory(server)
add_subdirectory(packaging)

add_subdirectory(tests/bench)
include(CTest)
if(BUILD_TESTING)
    add_subdirectory(tests)
endif()
