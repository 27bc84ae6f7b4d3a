# add_layer(NAME SOURCES file... [USES target...])
#
# Makes the current folder a library whose headers are included as "NAME/header.h". The source root
# is never on the include path: each layer is reached through a link of its own, so including a
# layer that USES does not name fails to compile.
function(add_layer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES")
    set(gate ${PROJECT_BINARY_DIR}/include/${name})
    file(MAKE_DIRECTORY ${gate})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${gate}/${name} SYMBOLIC)

    add_library(${name} STATIC ${arg_SOURCES})
    target_include_directories(${name} PUBLIC ${gate})
    target_link_libraries(${name} PUBLIC ${arg_USES})
endfunction()
