/* The spans of one request, whatever its protocol. For the loop.
 *
 *     SERVER span ─┬─ receive, decode
 *                  ├─ queue, run          for each job
 *                  ├─ step MODEL ─── ...  for each child request, with spans of its own
 *                  └─ encode
 *
 * A request that is not traced has NULL for a trace, and calls none of this. */
#pragma once

#include "server/client/span_exporter.h"
#include "server/scheduler/job.h"

/* What all traces share. */
typedef struct tracer tracer;
typedef struct trace trace;

/* Leaves `*out` NULL if tracing is off. */
bool tracer_open(tracer **out, const options *o, error *err);
/* As exporter_close(). Accepts NULL. */
bool tracer_close(tracer *t);
span_counts tracer_counts(const tracer *t);

/* For transports. */

/* Give the result to the request, which finishes it. NULL if it is not sampled. The headers may be
 * empty, or invalid. */
trace *trace_begin(tracer *t, bytes traceparent, bytes tracestate);
/* These four describe the SERVER span, at any time until the request is freed. `key` must be a
 * constant. Text is copied, and cut if it is long. */
void trace_set_name(trace *t, const char *format, ...) PRINTF_LIKE(2);
void trace_set_text(trace *t, const char *key, bytes text);
void trace_set_number(trace *t, const char *key, int64_t number);
/* As OpenTelemetry has it, only a failure that is not the client's makes that span an error. */
void trace_blame_server(trace *t);

/* For the request core. */

/* NULL if the trace has all the spans that it may. */
trace *trace_begin_step(trace *parent, const model_info *step);
/* One that is back from the scheduler. */
void trace_note_job(trace *t, const job *j);
/* The request has its answer. `m` is NULL if it has no model, and `err` for success. */
void trace_note_end(trace *t, const model_info *m, const error *err);
/* Frees it, after all its steps. The times are the request's. */
void trace_finish(trace *t, uint64_t began_at, uint64_t received_at);
