add_layer(ipc SOURCES message.c records.c runner_config.c shared_arena.c syscall_filter.c USES base)
