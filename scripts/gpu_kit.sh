# The archive of `./dev gpu-kit`.

readonly gpu_kit_release=1.32.0 gpu_kit_architecture=90

# With every architecture's kernels, the provider alone would be several times the kit's limit.
fetch_gpu_kit_runtime() {
    say "Installing ONNX Runtime $gpu_kit_release for CUDA, cut down to sm_$gpu_kit_architecture"
    unpack_onnxruntime "onnxruntime-gpu==$gpu_kit_release" "$1" &&
        python tests/gpu_kit/slim_cuda_provider.py --common-only \
            "$1/lib/libonnxruntime_providers_cuda.so" "$gpu_kit_architecture" >&2
}

make_gpu_kit() {
    local runtime=$deps/gpu-kit-onnxruntime-$gpu_kit_release
    { has_apt && [[ $(uname -m) == x86_64 ]]; } || die "The kit is made on x86-64 Debian or Ubuntu."
    need_packages build package bench gpu-kit
    need_pip
    [[ -d $runtime ]] || install_folder "$runtime" fetch_gpu_kit_runtime ||
        die "Could not install ONNX Runtime for CUDA."
    build gpu-kit --target inferd in_process packaging/all
    say "Packing the kit, which takes a few minutes"
    GPU_KIT_RUNTIME=$runtime packaging/gpu-kit build/gpu-kit build
}
