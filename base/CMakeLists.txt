pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_layer(base
    SOURCES agree.c base64.c buffer.c error.c file.c hardware.c json_read.c json_tensor.c
            json_write.c log.c log_sink.c number_read.c number_read_plain.c number_write.c pairs.c pow10.c
            progress.c ranking.c sample.c signature.c tensor.c text.c util.c
    USES Threads::Threads m PkgConfig::utf8proc)
