# embed_file(TARGET SYMBOL FILE)
#
# Builds FILE into TARGET, whose sources then include "embedded/SYMBOL.h" for
#     extern const char SYMBOL[];        the file's bytes, and then a NUL
#     extern const size_t SYMBOL_size;   which does not count the NUL
if(CMAKE_SCRIPT_MODE_FILE)
    # The build runs this file as a script, whenever FILE has changed.
    file(READ ${INPUT} hex HEX)
    string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
    string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," characters "${hex}")
    file(WRITE ${OUTPUT} "#include \"${SYMBOL}.h\"\n"
                         "const char ${SYMBOL}[] = {\n${characters}0};\n"
                         "const size_t ${SYMBOL}_size = sizeof ${SYMBOL} - 1;\n")
    return()
endif()

function(embed_file target symbol file)
    cmake_path(ABSOLUTE_PATH file)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
    set(stem ${folder}/embedded/${symbol})
    # Written now, so that clang-tidy finds it before any build.
    file(CONFIGURE OUTPUT ${stem}.h CONTENT [[
#pragma once
#include <stddef.h>
extern const char @symbol@[];
extern const size_t @symbol@_size;
]] @ONLY)
    add_custom_command(OUTPUT ${stem}.c
        COMMAND ${CMAKE_COMMAND} -DINPUT=${file} -DOUTPUT=${stem}.c -DSYMBOL=${symbol}
                -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        DEPENDS ${file} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
        VERBATIM)
    target_sources(${target} PRIVATE ${stem}.c)
    target_include_directories(${target} PRIVATE ${folder})
endfunction()
