pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_layer(base USES Threads::Threads m PkgConfig::utf8proc)
