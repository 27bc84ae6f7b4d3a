pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)

add_layer(ipc SOURCES message.c records.c runner_config.c shared_arena.c syscall_filter.c
          USES base PkgConfig::seccomp)
