add_executable(in_process in_process.c)
target_link_libraries(in_process PRIVATE base providers)
