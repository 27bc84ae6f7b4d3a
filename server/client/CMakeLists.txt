# Only its headers: the library is loaded when it is needed.
pkg_check_modules(curl REQUIRED libcurl>=7.61)

add_layer(client USES event config ${CMAKE_DL_LIBS})
target_include_directories(client SYSTEM PUBLIC ${curl_INCLUDE_DIRS})
