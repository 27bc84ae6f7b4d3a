pkg_check_modules(jansson REQUIRED IMPORTED_TARGET GLOBAL jansson)

add_layer(config USES base PkgConfig::jansson)
