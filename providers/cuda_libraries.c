#include "providers/cuda_libraries.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "providers/dependencies.h"
#include "providers/library.h"
#include "providers/nvidia_api.h"
#include "providers/pip_libraries.h"

#define CUDNN "libcudnn.so.9"
#define GET_A_CUDA_BUILD "run 'inferd get-runtime cuda', or name a CUDA build with --runtime"

typedef struct inspection {
    report *report;
    const char *folders;
    int major; /* the CUDA that the provider was built for, or 0 */
    char cure[256];
} inspection;

/* The 12 of libcudart.so.12. */
static int major_of(const char *name) {
    const char *suffix = strstr(name, ".so.");
    return suffix ? (int)strtol(suffix + strlen(".so."), NULL, 10) : 0;
}

/* The likeliest mistake is to have the libraries of another major version. */
static void look_for_other_major(const inspection *in, const char *name) {
    int wanted = major_of(name), stem = (int)strcspn(name, ".");
    for (int other = wanted + 1; wanted > 0 && other >= wanted - 1; other -= 2) {
        char sibling[128];
        library_fault ignored;
        snprintf(sibling, sizeof sibling, "%.*s.so.%d", stem, name, other);
        void *library = library_open(sibling, in->folders, &ignored);
        if (!library) continue;
        if (strcmp(name, CUDNN) == 0)
            report_note(name, "%s is cuDNN %d, which cannot stand in for cuDNN %d",
                        library_path(library), other, wanted);
        else
            report_note(name, "%s is of CUDA %d, but this ONNX Runtime is built for CUDA %d",
                        library_path(library), in->major + other - wanted, in->major);
        return;
    }
}

static void *require(inspection *in, const char *name) {
    const char *package =
        strncmp(name, "libcudnn", 8) == 0 ? "all of cuDNN 9 for" : "the libraries of";
    snprintf(
        in->cure, sizeof in->cure,
        "install %s CUDA %d, or add their folder to LD_LIBRARY_PATH, or the one that holds pip's "
        "nvidia/ to PYTHONPATH; 'inferd get-runtime cuda' fetches a matching set",
        package, in->major);
    void *library = report_library(in->report, name, in->folders, in->cure);
    if (!library) look_for_other_major(in, name);
    return library;
}

static void check_cudart(inspection *in, void *library, int driver_version) {
    POINTER_TO(cudaRuntimeGetVersion) get_version;
    error err;
    int version = 0;
    report_step("asking the CUDA runtime for its version");
    if (library_bind(library, "cudaRuntimeGetVersion", (void *)&get_version, &err))
        get_version(&version);
    if (version > 0)
        report_ok("CUDA", "%d.%d, from %s", version / 1000, version % 1000 / 10,
                  library_path(library));
    else
        report_ok("CUDA", "%d, from %s", in->major, library_path(library));

    if (driver_version == 0 || driver_version / 1000 >= in->major) return;
    error_format(&err, ERR_INTERNAL,
                 "the driver supports CUDA %d.%d, but this ONNX Runtime is built "
                 "for CUDA %d",
                 driver_version / 1000, driver_version % 1000 / 10, in->major);
    report_problem(in->report,
                   (finding){.topic = "driver",
                             .text = err.text,
                             .cure = "upgrade the driver, or name a build for the older CUDA with "
                                     "--runtime; 'inferd get-runtime cuda' fetches one that fits"});
}

/* The ".9.10.2" of the file behind the links, or "" if its name does not tell. The caller frees it.
 */
static char *full_version(void *library) {
    char *real = realpath(library_path(library), NULL);
    const char *suffix = real ? strstr(path_name(real), ".so.") : NULL;
    char *version =
        xstrdup(suffix && strchr(suffix + strlen(".so."), '.') ? suffix + strlen(".so") : "");
    free(real);
    return version;
}

static bool check_same_release(report *r, void *part, void *whole) {
    char *ours = full_version(part), *theirs = full_version(whole);
    bool same = !*ours || !*theirs || strcmp(ours, theirs) == 0;
    if (!same) {
        char *text = xasprintf("%s is of cuDNN %s, but %s is of %s", library_path(part), ours + 1,
                               library_path(whole), theirs + 1);
        report_problem(r, (finding){.topic = path_name(library_path(part)),
                                    .text = text,
                                    .cure = "leave one release of cuDNN on the library path"});
        free(text);
    }
    free(ours);
    free(theirs);
    return same;
}

/* cuDNN loads these when it is first called, and aborts if one is missing. */
static bool check_cudnn_parts(inspection *in, void *cudnn) {
    static const char *const parts[] = {
        "libcudnn_graph.so.9",
        "libcudnn_ops.so.9",
        "libcudnn_cnn.so.9",
        "libcudnn_adv.so.9",
        "libcudnn_heuristic.so.9",
        "libcudnn_engines_precompiled.so.9",
        "libcudnn_engines_runtime_compiled.so.9",
    };
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        void *part = require(in, parts[i]);
        /* The later ones need the earlier, and would only repeat the complaint. */
        if (!part || !check_same_release(in->report, part, cudnn)) return false;
    }
    return true;
}

static void check_nvrtc(const inspection *in) {
    char name[32];
    library_fault fault;
    snprintf(name, sizeof name, "libnvrtc.so.%d", in->major);
    if (!library_open(name, in->folders, &fault))
        report_note(name, "%s; cuDNN needs it for some kinds of convolution", fault.err.text);
}

static void check_cudnn(inspection in, void *cudnn) {
    dependencies needs;
    POINTER_TO(cudnnGetVersion) get_version;
    error err;
    if (dependencies_read(library_path(cudnn), &needs, &err))
        in.folders = buffer_text(&needs.folders);
    if (check_cudnn_parts(&in, cudnn) &&
        library_bind(cudnn, "cudnnGetVersion", (void *)&get_version, &err)) {
        report_step("asking cuDNN for its version");
        size_t version = get_version();
        report_ok("cuDNN", "%zu.%zu.%zu, from %s", version / 10000, version / 100 % 100,
                  version % 100, library_path(cudnn));
        check_nvrtc(&in);
    }
    dependencies_free(&needs);
}

/* The CUDA that the provider was built for, or 0. */
static int cuda_major(dependencies *needs) {
    const char *first = buffer_text(&needs->names), *end = first + needs->names.size;
    for (const char *name = first; name < end; name += strlen(name) + 1)
        if (strncmp(name, "libcudart.", 10) == 0 || strncmp(name, "libcublas.", 10) == 0)
            return major_of(name);
    return 0;
}

static void check_needs(dependencies *needs, int driver_version, report *r) {
    inspection in = {
        .report = r, .folders = buffer_text(&needs->folders), .major = cuda_major(needs)};
    const char *first = buffer_text(&needs->names), *end = first + needs->names.size;
    for (const char *name = first; name < end; name += strlen(name) + 1) {
        /* The driver has had its say, and cuDNN's comes below. */
        if (strncmp(name, "libcuda.", 8) == 0 || strcmp(name, CUDNN) == 0) continue;
        void *library = require(&in, name);
        if (library && strncmp(name, "libcudart.", 10) == 0)
            check_cudart(&in, library, driver_version);
    }
    void *cudnn = require(&in, CUDNN);
    if (cudnn) check_cudnn(in, cudnn);
}

/* The caller frees the path. */
static char *find_beside(const runtime *rt, const char *name, report *r) {
    char *path = path_join(rt->folder, name);
    if (path_is_file(path)) return path;
    char *text = xasprintf("%s was not found", name);
    report_problem(
        r, (finding){.topic = name,
                     .text = text,
                     .looked = rt->folder,
                     .cure = "it comes with ONNX Runtime, and must lie beside its library"});
    free(text);
    free(path);
    return NULL;
}

static void preload_needs(const runtime *rt, dependencies *needs) {
    int major = cuda_major(needs);
    /* Each comes after those that it links. Newer providers open the last three only on use. */
    const struct {
        const char *stem;
        int version;
    } libraries[] = {{"cudart", major}, {"cublasLt", major},  {"cublas", major}, {"curand", 10},
                     {"nvrtc", major},  {"cufft", major - 1}, {"cudnn", 9}};
    for (size_t i = 0; major > 0 && i < COUNT_OF(libraries); i++) {
        char name[32];
        snprintf(name, sizeof name, "lib%s.so.%d", libraries[i].stem, libraries[i].version);
        report_step("loading %s", name);
        pip_library_load(name, buffer_text(&needs->folders), rt->folder);
    }
}

void cuda_libraries_preload(const runtime *rt) {
    dependencies needs;
    error ignored;
    char *path = path_join(rt->folder, CUDA_PROVIDER_FILE);
    if (dependencies_read(path, &needs, &ignored)) preload_needs(rt, &needs);
    dependencies_free(&needs);
    free(path);
}

void cuda_libraries_probe(const runtime *rt, int driver_version, report *r) {
    error err;
    if (!runtime_has_provider("CUDAExecutionProvider")) {
        error_format(&err, ERR_INTERNAL, "ONNX Runtime %s (%s) is built without CUDA", rt->version,
                     rt->path);
        report_problem(r,
                       (finding){.topic = "provider", .text = err.text, .cure = GET_A_CUDA_BUILD});
        return;
    }
    free(find_beside(rt, "libonnxruntime_providers_shared.so", r));
    char *path = find_beside(rt, CUDA_PROVIDER_FILE, r);
    if (!path) return;

    dependencies needs;
    if (dependencies_read(path, &needs, &err)) {
        report_ok("provider", "%s", path);
        preload_needs(rt, &needs);
        check_needs(&needs, driver_version, r);
    } else {
        report_problem(r,
                       (finding){.topic = "provider", .text = err.text, .cure = GET_A_CUDA_BUILD});
    }
    dependencies_free(&needs);
    free(path);
}
