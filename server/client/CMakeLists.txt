# Only its headers: the library is loaded when it is needed.
pkg_check_modules(curl REQUIRED libcurl>=7.66)

generate_protobuf(otlp.proto)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_layer(client SOURCES ${sources} ${generated}/otlp.pb-c.c
          USES event config PkgConfig::protobuf ${CMAKE_DL_LIBS})
target_include_directories(client SYSTEM PUBLIC ${generated})
target_include_directories(client SYSTEM PUBLIC ${curl_INCLUDE_DIRS})
