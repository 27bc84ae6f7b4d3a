# What makes a memory error harder to exploit. Each flag is used where the toolchain has it.
include(CheckCCompilerFlag)
include(CheckPIESupported)

check_pie_supported()
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack)

foreach(flag -fstack-protector-strong -fstack-clash-protection -fcf-protection=full
             -mbranch-protection=standard)
    string(MAKE_C_IDENTIFIER HAVE${flag} known)
    check_c_compiler_flag("-Werror ${flag}" ${known})
    if(${known})
        add_compile_options(${flag})
    endif()
endforeach()

# It needs the optimiser, and hides calls from the sanitizers. A packager's own level stays.
if(NOT INFERD_SANITIZE AND NOT CMAKE_C_FLAGS MATCHES _FORTIFY_SOURCE)
    check_c_compiler_flag("-Werror -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -include features.h"
                          HAVE_FORTIFY_3)
    set(level $<IF:$<BOOL:${HAVE_FORTIFY_3}>,3,2>)
    add_compile_options("$<$<NOT:$<CONFIG:Debug>>:-U_FORTIFY_SOURCE;-D_FORTIFY_SOURCE=${level}>")
endif()
