pkg_check_modules(nghttp2 REQUIRED IMPORTED_TARGET libnghttp2>=1.43)
generate_protobuf(health.proto)
generate_protobuf(inference.proto ${PROJECT_SOURCE_DIR}/config)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_layer(grpc SOURCES ${sources} ${generated}/health.pb-c.c ${generated}/inference.pb-c.c
          USES protocol http PkgConfig::nghttp2)
target_include_directories(grpc SYSTEM PUBLIC ${generated})
