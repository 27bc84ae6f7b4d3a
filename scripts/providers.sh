# What the providers other than the CPU need, each in a folder of its own under .deps/.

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

# Installs the build that fits this machine, and exports CUDA_RUNTIME, its library.
need_cuda() {
    local release
    release=$(choose_cuda_build "$(cuda_releases)") || die "Name a build that does with --runtime."
    install_cuda_build "$deps" "$release" || die "Could not install ONNX Runtime for CUDA."
    CUDA_RUNTIME=$(cuda_runtime "$deps" "$release")
    export CUDA_RUNTIME
}

fetch_plugin() {
    local name=$1 folder=$2
    say "Installing the $name plugin, and ONNX Runtime $ort_version for it"
    unpack_wheels "$folder" "onnxruntime==$ort_version" \
        "onnxruntime-ep-$name==${plugin_versions[$name]}"
}

# install_plugin webgpu|openvino
# Call need_python first.
install_plugin() {
    local name=$1
    [[ -d $deps/$name/onnxruntime-$ort_version.dist-info &&
        -d $deps/$name/onnxruntime_ep_$name-${plugin_versions[$name]}.dist-info ]] ||
        install_folder "$deps/$name" fetch_plugin "$name"
}

# The manifest that comes with it names the folder that it was installed in, which is then renamed.
fetch_lavapipe() {
    local packages
    say "Installing lavapipe, which runs Vulkan on the CPU, from conda-forge"
    mapfile -t packages < <(awk '/^[^#]/ { print $1 "[sha256=" $2 "]" }' scripts/lavapipe.txt)
    conda_create "$1" --no-deps "${packages[@]}" &&
        sed 's|"/.*/lib/|"./lib/|' "$1"/share/vulkan/icd.d/lvp_icd*.json >"$1/icd.json"
}

# conda-forge's comes first, because Debian 12's is too old for WebGPU.
install_lavapipe() {
    if [[ $(uname -m) == x86_64 ]] && conda_client >/dev/null; then
        [[ -d $deps/lavapipe ]] || install_folder "$deps/lavapipe" fetch_lavapipe
    else
        install_packages mesa
    fi
}

has_graphics_device() {
    [[ -e /dev/nvidiactl || -e /dev/dxg ]] || compgen -G '/dev/dri/renderD*' >/dev/null
}

use_vulkan() {
    need_packages vulkan
    if [[ -n ${VK_ICD_FILENAMES-}${VK_DRIVER_FILES-} ]]; then
        return
    elif has_graphics_device; then
        install_packages mesa || say "Going on with the Vulkan drivers that are installed."
    else
        install_lavapipe || die "There is no GPU, and lavapipe could not be installed."
        [[ ! -d $deps/lavapipe ]] || export VK_ICD_FILENAMES=$deps/lavapipe/icd.json
    fi
}

# use_device DEVICE
# Installs what `inferd serve --device DEVICE` needs, and exports the variables that lead it there.
use_device() {
    local provider=${1%%:*} folders
    case $provider in
    cuda)
        need_cuda
        export INFERD_RUNTIME=$CUDA_RUNTIME
        # inferd would find them by itself, but only after those of another CUDA on this path.
        printf -v folders %s: "${CUDA_RUNTIME%/*/lib/*}"/nvidia/*/lib
        [[ -z ${LD_LIBRARY_PATH-} ]] || export LD_LIBRARY_PATH=$folders$LD_LIBRARY_PATH
        ;;
    webgpu | openvino)
        need_pip
        install_plugin "$provider" || die "Could not install the $provider plugin."
        export INFERD_RUNTIME=$deps/$provider/onnxruntime/capi/libonnxruntime.so.$ort_version
        [[ $provider != webgpu ]] || use_vulkan
        ;;
    esac
}

# For the tests. Not every platform has them, so a missing one is reported and the run goes on.
want_plugins() {
    { install_packages vulkan && install_plugin webgpu && install_lavapipe; } ||
        say "Going on without WebGPU, which could not be installed."
    [[ $(uname -m) == x86_64 ]] || return 0
    # OpenVINO offers no device on another maker's CPU, so there the runner gets an emulated one.
    { install_plugin openvino && { grep -q GenuineIntel /proc/cpuinfo || install_packages qemu; }; } ||
        say "Going on without OpenVINO, which could not be installed."
}
