add_subdirectory(system/runtime)
add_subdirectory(unit)
