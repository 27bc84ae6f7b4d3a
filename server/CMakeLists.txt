pkg_check_modules(network REQUIRED IMPORTED_TARGET GLOBAL libmicrohttpd>=0.9.75 gnutls libuv)

add_layer(server
    SOURCES budget.c loop.c signals.c systemd.c task.c
            api/api.c api/body.c api/call.c api/device_metrics.c api/exposition.c api/health.c
            api/infer.c api/inference_input.c api/inference_read.c api/inference_write.c
            api/metadata.c api/metrics.c api/photos.c api/route.c api/statistics.c
            api/cors.c api/upload.c
            api/gate.c api/keys.c api/timing.c cli/health.c
            cli/doctor.c cli/example.c cli/inspect.c cli/serve.c
            cli/cutout.c cutout/conveyor.c cutout/worklist.c
            devices/checkup.c devices/device_set.c devices/survey.c
            http/access_log.c http/admission.c http/connection.c http/handshake.c http/head.c
            http/idle_memory.c http/patrol.c http/tcp.c http/tls.c http/trace.c
            http/exchange.c http/httpd.c http/inflate.c http/listener.c http/multipart.c
            http/reply.c http/response.c http/url.c
            models/agree.c models/describe.c models/fleet.c models/job.c models/model.c
            models/overrun.c models/proof.c models/queue.c models/recovery.c models/replica.c
            models/repository.c models/run.c models/sample.c models/stats.c
            runners/channel.c runners/instance.c runners/outcome.c runners/process.c
            runners/runner.c
            vision/boxes.c vision/canvas.c vision/maps.c vision/objects.c vision/photo.c
            vision/result.c vision/scores.c vision/vectors.c
    USES base config image deflate_library PkgConfig::network)
set_source_files_properties(devices/device_set.c PROPERTIES
    COMPILE_DEFINITIONS INFERD_DEFAULT_RUNTIME="${ONNXRUNTIME_LIBRARY}")

add_executable(inferd main.c)
target_link_libraries(inferd PRIVATE server)
add_dependencies(inferd inferd-runner)
