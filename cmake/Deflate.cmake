# libdeflate has no pkg-config file in Ubuntu 22.04.
find_path(DEFLATE_INCLUDE_DIR libdeflate.h REQUIRED)
find_library(DEFLATE_LIBRARY deflate REQUIRED)

add_library(deflate_library INTERFACE)
target_include_directories(deflate_library SYSTEM INTERFACE ${DEFLATE_INCLUDE_DIR})
target_link_libraries(deflate_library INTERFACE ${DEFLATE_LIBRARY})
