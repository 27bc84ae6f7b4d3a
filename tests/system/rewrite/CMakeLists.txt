add_executable(rewrite_model rewrite_model.c)
target_link_libraries(rewrite_model PRIVATE graph PkgConfig::jansson)
