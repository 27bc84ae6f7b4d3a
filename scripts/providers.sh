# What the providers other than the CPU need, each in a folder of its own under .deps/.

# Installs the build that fits this machine, and exports CUDA_RUNTIME, its library.
need_cuda() {
    local release
    release=$(choose_cuda_build "$(cuda_releases)") || die "Name a build that does with --runtime."
    install_cuda_build "$deps" "$release" || die "Could not install ONNX Runtime for CUDA."
    CUDA_RUNTIME=$(cuda_runtime "$deps" "$release")
    export CUDA_RUNTIME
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
        install_plugin "$deps" "$provider" || die "Could not install the $provider plugin."
        INFERD_RUNTIME=$(plugin_runtime "$deps" "$provider")
        export INFERD_RUNTIME
        [[ $provider != webgpu ]] || use_vulkan
        ;;
    esac
}

# For the tests. Not every platform has them, so a missing one is reported and the run goes on.
want_plugins() {
    { install_packages vulkan && install_plugin "$deps" webgpu && install_lavapipe; } ||
        say "Going on without WebGPU, which could not be installed."
    [[ $(uname -m) == x86_64 ]] || return 0
    # OpenVINO offers no device on another maker's CPU, so there the runner gets an emulated one.
    { install_plugin "$deps" openvino &&
        { grep -q GenuineIntel /proc/cpuinfo || install_packages qemu; }; } ||
        say "Going on without OpenVINO, which could not be installed."
}
