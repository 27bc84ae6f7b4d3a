pkg_check_modules(network REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75 libuv)
pkg_check_modules(gnutls REQUIRED IMPORTED_TARGET GLOBAL gnutls)
# Only its headers: pull loads the library when it needs it.
pkg_check_modules(curl REQUIRED libcurl>=7.61)

add_layer(server
    SOURCES budget.c loop.c progress.c signals.c task.c
            api/api.c api/body.c api/call.c api/device_metrics.c api/exposition.c api/health.c
            api/infer.c api/inference_input.c api/inference_read.c api/inference_write.c
            api/metadata.c api/metrics.c api/photos.c api/route.c api/statistics.c
            cli/doctor.c cli/example.c cli/inspect.c cli/pull.c cli/serve.c
            devices/checkup.c devices/device_set.c devices/survey.c
            http/exchange.c http/httpd.c http/inflate.c http/listener.c http/multipart.c
            http/reply.c http/response.c http/url.c
            models/agree.c models/describe.c models/fleet.c models/job.c models/model.c
            models/overrun.c models/proof.c models/queue.c models/recovery.c models/replica.c
            models/repository.c models/run.c models/sample.c models/stats.c
            photo/photo.c photo/recipe.c
            pull/catalogue.c pull/disk.c pull/download.c pull/gather.c pull/hub.c pull/interrupt.c
            pull/libcurl.c pull/names.c pull/pull.c pull/reference.c pull/sha256.c pull/stage.c
            pull/transfer.c pull/web.c pull/weights.c pull/wish.c
            runners/channel.c runners/instance.c runners/outcome.c runners/process.c
            runners/runner.c
    USES base config image deflate_library PkgConfig::network)
target_link_libraries(server PRIVATE PkgConfig::gnutls ${CMAKE_DL_LIBS})
target_include_directories(server SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
embed_file(server catalogue_json pull/catalogue.json)
set_source_files_properties(devices/device_set.c PROPERTIES
    COMPILE_DEFINITIONS INFERD_DEFAULT_RUNTIME="${ONNXRUNTIME_LIBRARY}")

add_executable(inferd main.c)
target_link_libraries(inferd PRIVATE server)
add_dependencies(inferd inferd-runner)
