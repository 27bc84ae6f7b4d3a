#include "server/http/refusal.h"

#include "server/http/access_log.h"
#include "server/http/response.h"

void refusal_send(connection *c, unsigned status, const error *why) {
    char id[MADE_ID_SIZE + 1];
    id_source_next(&c->set->ids, id);
    reply r = reply_of_error(why);
    r.status = status;
    c->set->plan->responses[status]++;
    if (c->set->plan->access_log)
        access_log_write(&(access_record){.client = connection_peer(c),
                                          .request_id = id,
                                          .status = status,
                                          .sent = r.body.size,
                                          .duration = loop_time() - c->since});
    response_interject(c, &r, id);
    connection_enter(c, PHASE_REFUSED);
}

void refusal_send_for_query(connection *c, const error *why) {
    refusal_send(c, MHD_HTTP_URI_TOO_LONG, why);
    connection_cut(c);
}
