# The fuzz preset links each target with libFuzzer. The others link it with replay.c, and test it on
# the inputs that once broke it.
add_library(fuzz_support OBJECT fuzz.c)
target_link_libraries(fuzz_support PUBLIC base)
if(INFERD_SANITIZE MATCHES fuzzer)
    target_link_options(fuzz_support INTERFACE -fsanitize=fuzzer)
    # Tracing each comparison of pixels takes half the time, and teaches the fuzzer nothing.
    target_compile_options(image PRIVATE -fno-sanitize-coverage=trace-cmp)
else()
    target_sources(fuzz_support PRIVATE replay.c)
endif()

# add_fuzzer(NAME USES target... [WITH file...] [REPLACES function...])
function(add_fuzzer name)
    cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;WITH;REPLACES")
    add_executable(fuzz_${name} fuzz_${name}.c ${arg_WITH})
    set_target_properties(fuzz_${name} PROPERTIES
                          RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(fuzz_${name} PRIVATE fuzz_support ${arg_USES})
    list(TRANSFORM arg_REPLACES PREPEND LINKER:--wrap=)
    target_link_options(fuzz_${name} PRIVATE ${arg_REPLACES})

    file(GLOB findings CONFIGURE_DEPENDS findings/${name}/*)
    if(findings)
        add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${findings})
    endif()
endfunction()

find_package(GIF REQUIRED)
add_fuzzer(decoder USES image GIF::GIF WITH ../../image/decoder/bmp.c ../../image/decoder/gif.c
           REPLACES DGifOpen)
add_fuzzer(grpc USES grpc WITH graph.c heap_arena.c lone_request.c
           REPLACES shared_arena_alloc shared_arena_span shared_arena_free)
add_fuzzer(head USES api REPLACES MHD_get_connection_values_n)
add_fuzzer(http2 USES grpc WITH quiet.c REPLACES log_write)
add_fuzzer(image USES image WITH decoder.c REPLACES pipe2 posix_spawn kill waitpid)
add_fuzzer(inference USES api WITH graph.c heap_arena.c lone_request.c
           REPLACES exchange_header exchange_length shared_arena_alloc shared_arena_span shared_arena_free)
add_fuzzer(json USES base PkgConfig::jansson)
add_fuzzer(objects USES vision WITH graph.c REPLACES request_charge request_refund)
add_fuzzer(onnx USES graph)
add_fuzzer(pull USES pull WITH folder.c network.c quiet.c
           REPLACES file_read libcurl_load wait_unless_stopped log_write)
add_fuzzer(records USES table WITH graph.c heap_arena.c lone_request.c
           REPLACES shared_arena_alloc shared_arena_span shared_arena_free)
add_fuzzer(runner USES inference WITH graph.c puppet.c quiet.c
           REPLACES uv_spawn uv_process_kill channel_open log_write)
add_fuzzer(settings USES vision access WITH folder.c graph.c quiet.c REPLACES file_read log_write)
add_fuzzer(spans USES client WITH quiet.c REPLACES log_write)
add_fuzzer(texts USES api WITH folder.c graph.c quiet.c
           REPLACES file_read path_is_file log_write request_charge request_refund text_call_start)
add_fuzzer(tokenizer USES text)
add_fuzzer(trace USES optimize)
add_fuzzer(upload USES api)
