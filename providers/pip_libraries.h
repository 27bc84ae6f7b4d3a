/* NVIDIA's libraries where pip puts them, in nvidia/PACKAGE/lib, which the loader does not search.
 * Once one is in the process, whoever asks for it by name gets it. They are never closed. Call this
 * on one thread, before ONNX Runtime opens its CUDA provider. */
#pragma once

/* Loads `name` from the first of: `folders` and LD_LIBRARY_PATH; the packages that were installed
 * with the runtime in `runtime_folder`; the system; the user's and the system's Python packages.
 * It is silent, since whoever needs a missing library says so. */
void pip_library_load(const char *name, const char *folders, const char *runtime_folder);
