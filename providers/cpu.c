/* ONNX Runtime's own provider, which needs no attaching. */
#include <inttypes.h>
#include <unistd.h>

#include "config/resources.h"
#include "providers/provider.h"

static void probe(backend *b, report *r) {
    if (probe_start_runtime(b, r))
        report_ok("runtime", "ONNX Runtime %s, from %s", b->runtime.version, b->runtime.path);
    report_ok("threads",
              "%" PRIu64 "; the cgroup quota and the affinity mask allow %zu of the "
              "host's %ld CPUs",
              b->config->threads, cpu_budget(""), sysconf(_SC_NPROCESSORS_ONLN));
    report_ok("memory", "%.1f GiB", (double)memory_budget("") / GIB);
}

const provider provider_cpu = {.probe = probe};
