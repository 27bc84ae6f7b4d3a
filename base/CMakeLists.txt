add_layer(base
    SOURCES agree.c arena.c base64.c brief.c buffer.c error.c file.c hardware.c json_read.c json_tensor.c
            json_write.c log.c message.c number_read.c number_read_plain.c number_write.c pairs.c
            pow10.c ranking.c sample.c signature.c syscall_filter.c tensor.c text.c util.c
    USES Threads::Threads m)
