add_subdirectory(fuzz)
add_subdirectory(system/runtime)
add_subdirectory(unit)
