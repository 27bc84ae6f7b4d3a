# embed_page(TARGET FILE...)
#
# Embeds each FILE, and lists them in "embedded/page_files.h" as PAGE_FILES(X), which calls
# X(name, symbol) for each.
function(embed_page target)
    foreach(file ${ARGN})
        cmake_path(GET file FILENAME name)
        string(MAKE_C_IDENTIFIER page_${name} symbol)
        embed_file(${target} ${symbol} ${file})
        string(APPEND includes "#include \"${symbol}.h\"\n")
        string(APPEND rows " X(\"${name}\", ${symbol})")
    endforeach()
    file(CONFIGURE OUTPUT ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded/page_files.h
         CONTENT "#pragma once\n${includes}#define PAGE_FILES(X)${rows}\n" @ONLY)
endfunction()

file(GLOB page_files CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/files/[a-z]*)
embed_page(api ${page_files} ${CMAKE_CURRENT_LIST_DIR}/openapi.json
           ${PROJECT_SOURCE_DIR}/examples/product.jpg)
