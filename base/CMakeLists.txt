add_layer(base
    SOURCES buffer.c error.c tensor.c util.c
    USES Threads::Threads m)
