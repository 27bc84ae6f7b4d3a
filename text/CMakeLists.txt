pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)

add_layer(text USES base PkgConfig::jansson PkgConfig::pcre2)
