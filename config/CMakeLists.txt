pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

generate_protobuf(model_config.proto)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_layer(config SOURCES ${sources} ${generated}/model_config.pb-c.c
          USES base PkgConfig::jansson PkgConfig::protobuf)
target_include_directories(config SYSTEM PUBLIC ${generated})
