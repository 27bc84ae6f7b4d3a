# add_layer(NAME [SOURCES file...] [USES target...])
#
# Makes the current folder a library whose headers are included by their path from the source root,
# as "server/http/httpd.h". That root is never on the include path: each layer is reached through a
# link of its own, so including a layer that USES does not lead to fails to compile. By
# default its sources are all the C files of the folder.
function(add_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    set(root ${PROJECT_BINARY_DIR}/layers/${name})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
    cmake_path(GET path PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${path} SYMBOLIC)

    if(NOT arg_SOURCES)
        file(GLOB arg_SOURCES CONFIGURE_DEPENDS *.c)
    endif()
    add_library(${name} STATIC ${arg_SOURCES})
    target_include_directories(${name} PUBLIC ${root})
    target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()
