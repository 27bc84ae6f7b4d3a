pkg_check_modules(network REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75 gnutls libuv)
# Only its headers: pull loads the library when it needs it.
pkg_check_modules(curl REQUIRED libcurl>=7.61)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_layer(server SOURCES ${sources} USES ipc config graph image deflate_library PkgConfig::network)
target_link_libraries(server PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(server SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
embed_file(server catalogue_json pull/catalogue.json)
include(api/page/Page.cmake)
set_source_files_properties(runners/device_set.c PROPERTIES
    COMPILE_DEFINITIONS INFERD_DEFAULT_RUNTIME="${ONNXRUNTIME_LIBRARY}")

add_executable(inferd main.c)
target_link_libraries(inferd PRIVATE server)
add_dependencies(inferd inferd-runner)
add_library(http ALIAS server)
add_library(pull ALIAS server)
