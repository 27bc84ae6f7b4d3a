# What the providers other than the CPU need, each in a folder of its own under .deps/.

readonly cuda_conda_packages=(
    'onnxruntime-cpp=1.26.0=*cuda129' cuda-version=12.9 libcublas libcufft cuda-cudart cudnn
)
readonly cuda_wheels=(
    onnxruntime-gpu==1.26.0
    nvidia-{cuda-runtime,cuda-nvrtc,nvjitlink,cublas}-cu12'~=12.9.0'
    'nvidia-cufft-cu12~=11.4.0' 'nvidia-curand-cu12~=10.3.10' 'nvidia-cudnn-cu12~=9.10.0'
)
# The plugins need a later ONNX Runtime than conda-forge has. Microsoft's wheel holds the C library.
readonly plugin_ort_version=1.32.0
declare -rA plugin_versions=([webgpu]=0.4.0 [openvino]=1.8.1)

# unpack_wheels FOLDER REQUIREMENT...
# Only their C libraries are used, so the version of Python that they are built for is no matter.
unpack_wheels() {
    pip_install --no-deps --only-binary :all: --python-version 3.12 --target "$@"
}

need_pip() {
    need_packages python
    need_python
}

# Leaves the libraries in lib/, as conda does, and their terms in licenses/.
fetch_cuda_wheels() {
    local folder=$1
    say "Installing ONNX Runtime for CUDA, and its libraries, from Microsoft's and NVIDIA's wheels"
    unpack_wheels "$folder/wheels" "${cuda_wheels[@]}" && mkdir "$folder/lib" &&
        mv "$folder"/wheels/{onnxruntime/capi,nvidia/*/lib}/lib*.so* "$folder/lib/" &&
        mkdir "$folder/licenses" &&
        mv "$folder"/wheels/{*.dist-info,onnxruntime/{LICENSE,ThirdPartyNotices.txt}} "$folder/licenses/" &&
        rm -r "$folder/wheels" &&
        (cd "$folder/lib" && ln -s libonnxruntime.so.*.* libonnxruntime.so)
}

fetch_cuda() {
    if conda_client >/dev/null; then
        say "Installing ONNX Runtime for CUDA, and its libraries, from conda-forge"
        # Without a driver, the solver would refuse the packages.
        CONDA_OVERRIDE_CUDA=12.9 conda_create "$1" "${cuda_conda_packages[@]}"
    else
        need_pip
        fetch_cuda_wheels "$1"
    fi
}

need_cuda() {
    [[ -d $deps/cuda ]] && return
    say "CUDA takes about 3 GB in .deps/cuda."
    install_folder "$deps/cuda" fetch_cuda || die "Could not install ONNX Runtime for CUDA."
}

fetch_plugin() {
    local name=$1 folder=$2
    say "Installing the $name plugin, and ONNX Runtime $plugin_ort_version for it"
    unpack_wheels "$folder" "onnxruntime==$plugin_ort_version" \
        "onnxruntime-ep-$name==${plugin_versions[$name]}"
}

# install_plugin webgpu|openvino
# Call need_python first.
install_plugin() {
    local name=$1
    [[ -d $deps/$name/onnxruntime-$plugin_ort_version.dist-info &&
        -d $deps/$name/onnxruntime_ep_$name-${plugin_versions[$name]}.dist-info ]] ||
        install_folder "$deps/$name" fetch_plugin "$name"
}

# The manifest that comes with it names the folder that it was installed in, which is then renamed.
fetch_lavapipe() {
    say "Installing lavapipe, which runs Vulkan on the CPU, from conda-forge"
    conda_create "$1" 'mesa-lavapipe>=25' &&
        sed 's|"/.*/lib/|"./lib/|' "$1"/share/vulkan/icd.d/lvp_icd*.json >"$1/icd.json"
}

# conda-forge's comes first, because Debian 12's is too old for WebGPU.
install_lavapipe() {
    if conda_client >/dev/null; then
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
    local provider=${1%%:*}
    case $provider in
    cuda)
        need_cuda
        export INFERD_RUNTIME=$deps/cuda/lib/libonnxruntime.so
        export LD_LIBRARY_PATH=$deps/cuda/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
        ;;
    webgpu | openvino)
        need_pip
        install_plugin "$provider" || die "Could not install the $provider plugin."
        export INFERD_RUNTIME=$deps/$provider/onnxruntime/capi/libonnxruntime.so.$plugin_ort_version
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
