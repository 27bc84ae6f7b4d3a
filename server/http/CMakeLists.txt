pkg_check_modules(mhd REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75)

add_layer(http USES access deflate_library PkgConfig::mhd)
