add_executable(json_speed json_speed.c)
target_link_libraries(json_speed PRIVATE base PkgConfig::jansson)

add_executable(tokenizer_speed tokenizer_speed.c)
target_link_libraries(tokenizer_speed PRIVATE text)

add_executable(bare_server bare_server.c)
target_link_libraries(bare_server PRIVATE base)
