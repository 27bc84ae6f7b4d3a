pkg_check_modules(uv REQUIRED IMPORTED_TARGET GLOBAL libuv)

add_layer(event USES base PkgConfig::uv)
