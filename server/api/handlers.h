/* What the routes do. Each starts with a whole body, and must end its call. */
#pragma once

#include "server/api/call.h"

/* health.c */
void handle_live(call *c);
void handle_ready(call *c);
void handle_ping(call *c);
void handle_model_ready(call *c);

/* metadata.c */
void handle_server_metadata(call *c);
void handle_model_metadata(call *c);
void handle_model_config(call *c);
void handle_statistics(call *c);

/* model_list.c */
void handle_model_list(call *c);
void handle_model_entry(call *c);

/* records.c */
void handle_predict(call *c);
void handle_invocations(call *c);

/* control.c */
void handle_index(call *c);
void handle_load(call *c);
void handle_unload(call *c);

/* metrics.c */
void handle_metrics(call *c);

/* shared_memory.c */
void handle_region_status(call *c);
void handle_region_register(call *c);
void handle_region_unregister(call *c);
void handle_cuda_status(call *c);
void handle_cuda_register(call *c);
void handle_cuda_unregister(call *c);

/* page.c, page_routes.c */
void handle_page(call *c);
void handle_page_file(call *c);
void handle_openapi(call *c);
void handle_doctor(call *c);
void handle_example(call *c);

/* infer.c, photos.c */
void handle_infer(call *c);
void handle_photo(call *c);
void handle_crop(call *c);
void handle_fetch(call *c);

/* texts.c */
void handle_text(call *c);
void handle_text_or_photo(call *c);
void handle_rerank(call *c);

/* openai.c, tei*.c */
void handle_embeddings(call *c);
void handle_tei_embed(call *c);
void handle_tei_rerank(call *c);
void handle_tei_predict(call *c);
void handle_tei_tokenize(call *c);
void handle_tei_info(call *c);
