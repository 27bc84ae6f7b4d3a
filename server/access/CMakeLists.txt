pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET GLOBAL gnutls)

add_layer(access USES event config PkgConfig::gnutls)
