# The builds of ONNX Runtime for GPUs, and what each needs. `inferd get-runtime` installs them too.
# Whoever sources this defines need_pip() and pip_install().

readonly ort_version=1.32.0
declare -rA plugin_versions=([webgpu]=0.4.0 [openvino]=1.8.1)
# By CUDA's major version. cuDNN 9.10 is the last that runs on Pascal and Volta.
declare -rA cuda_wheels=(
    [13]='nvidia-cuda-runtime==13.0.96 nvidia-cuda-nvrtc==13.0.88 nvidia-nvjitlink==13.0.88
          nvidia-cublas==13.1.0.3 nvidia-cufft==12.0.0.61 nvidia-curand==10.4.0.35
          nvidia-cudnn-cu13==9.19.0.56'
    [12]='nvidia-cuda-runtime-cu12==12.9.79 nvidia-cuda-nvrtc-cu12==12.9.86
          nvidia-nvjitlink-cu12==12.9.86 nvidia-cublas-cu12==12.9.3.13 nvidia-cufft-cu12==11.4.1.4
          nvidia-curand-cu12==10.3.10.19 nvidia-cudnn-cu12==9.10.2.21'
)

fetch_cuda_libraries() {
    local cuda=$1 folder=$2 wheels
    say "Installing CUDA $cuda and cuDNN, up to 3 GB, from NVIDIA's wheels"
    read -rd '' -a wheels <<<"${cuda_wheels[$cuda]}" || true
    unpack_wheels "$folder" "${wheels[@]}"
}

# install_cuda_build FOLDER RELEASE
# Leaves the library where cuda_runtime says. inferd finds NVIDIA's, which are two folders up.
install_cuda_build() {
    local runtime prefix libraries
    runtime=$(cuda_runtime "$@")
    prefix=${runtime%/lib/*} libraries=${prefix%/*}
    [[ -f $runtime ]] && return
    need_pip
    [[ -d $libraries ]] ||
        install_folder "$libraries" fetch_cuda_libraries "$(cuda_major "$2")" || return
    say "Installing ONNX Runtime $2 for CUDA from Microsoft's wheel"
    install_folder "$prefix" unpack_onnxruntime "onnxruntime-gpu==$2"
}

fetch_plugin() {
    local name=$1 folder=$2
    say "Installing the $name plugin, and ONNX Runtime $ort_version for it"
    unpack_wheels "$folder" "onnxruntime==$ort_version" \
        "onnxruntime-ep-$name==${plugin_versions[$name]}"
}

# install_plugin FOLDER webgpu|openvino
# Leaves the library where plugin_runtime says.
install_plugin() {
    local name=$2 packages=$1/$2
    [[ -d $packages/onnxruntime-$ort_version.dist-info &&
        -d $packages/onnxruntime_ep_$name-${plugin_versions[$name]}.dist-info ]] && return
    need_pip
    install_folder "$packages" fetch_plugin "$name"
}

# plugin_runtime FOLDER webgpu|openvino
plugin_runtime() {
    echo "$1/$2/onnxruntime/capi/libonnxruntime.so.$ort_version"
}
