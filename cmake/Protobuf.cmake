pkg_check_modules(protobuf REQUIRED IMPORTED_TARGET GLOBAL libprotobuf-c)
find_program(PROTOC_C protoc-c REQUIRED)

# generate_protobuf(FILE [IMPORT_FOLDER...])
#
# Compiles a .proto of the current folder, and sets `generated` to the folder of its C files. That
# is done while configuring, so that clang-tidy finds the header before any build.
function(generate_protobuf file)
    set(folder ${CMAKE_CURRENT_BINARY_DIR}/generated)
    set(generated ${folder} PARENT_SCOPE)
    file(MAKE_DIRECTORY ${folder})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    cmake_path(GET file STEM stem)
    list(TRANSFORM ARGN PREPEND --proto_path= OUTPUT_VARIABLE imports)
    if(${CMAKE_CURRENT_SOURCE_DIR}/${file} IS_NEWER_THAN ${folder}/${stem}.pb-c.c)
        execute_process(COMMAND ${PROTOC_C} --c_out=${folder} --proto_path=. ${imports} ${file}
                        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)
    endif()
endfunction()
