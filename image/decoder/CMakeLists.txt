option(INFERD_TIFF "Read TIFF, if libtiff is found" ON)
option(INFERD_HEIF "Read HEIC and AVIF, if libheif is found" ON)

find_package(GIF 5.1 REQUIRED)
add_executable(inferd-decoder main.c bmp.c gif.c)
target_link_libraries(inferd-decoder PRIVATE image_shared GIF::GIF)

# optional_reader(NAME MODULE file...)
function(optional_reader name module)
    if(INFERD_${name})
        pkg_check_modules(${name}_library IMPORTED_TARGET ${module})
    endif()
    if(INFERD_${name} AND ${name}_library_FOUND)
        target_sources(inferd-decoder PRIVATE ${ARGN})
        target_link_libraries(inferd-decoder PRIVATE PkgConfig::${name}_library)
        target_compile_definitions(inferd-decoder PRIVATE HAVE_${name})
        target_compile_definitions(image INTERFACE HAVE_${name}) # for the tests
    else()
        message(STATUS "Building without ${module}, so ${name} files will be refused")
    endif()
endfunction()

optional_reader(TIFF libtiff-4 tiff.c tiff_pixels.c)
optional_reader(HEIF libheif>=1.12 heif.c nclx.c)

# The decoder is looked for beside the running program, and the unit tests lie elsewhere.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests/unit)
set(beside_tests ${PROJECT_BINARY_DIR}/tests/unit/inferd-decoder)
if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    file(GENERATE OUTPUT ${beside_tests}
         CONTENT "#!/bin/sh\nexec ${emulator} '$<TARGET_FILE:inferd-decoder>' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
else()
    file(CREATE_LINK ../../inferd-decoder ${beside_tests} SYMBOLIC)
endif()
