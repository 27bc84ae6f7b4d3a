#include "lone_request.h"

#include "server/event/loop.h"

static void ignore_failure(request *r, const error *err) {
    (void)r, (void)err;
}

static void ignore_end(request *r) {
    (void)r;
}

request_core *begin_lone_request(request *r, const options *limits) {
    static const request_events events = {ignore_failure, ignore_end};
    static registry empty;
    static request_core core;
    if (!on_loop_thread()) {
        loop_open();
        empty.options = limits;
        request_core_open(&core, &empty, limits, FOREVER);
    }
    request_begin(r, &core, &events, true);
    return &core;
}
