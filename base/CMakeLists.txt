pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_layer(base USES Threads::Threads m PkgConfig::utf8proc)

# At -O2, GCC leaves these loops scalar; so it does if arithmetic may trap.
set_source_files_properties(best_score.c PROPERTIES
    COMPILE_OPTIONS "$<$<NOT:$<CONFIG:Debug>>:-O3>;-fno-trapping-math;-ffp-contract=off")
