add_subdirectory(fuzz)
add_subdirectory(system/runtime)
add_subdirectory(twins)
add_subdirectory(unit)
