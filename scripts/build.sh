# Drives the presets of CMakePresets.json.

build_dir() {
    if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build/$1"; fi
}

configure() {
    local preset=$1 testing=OFF options
    { install_packages formats && install_packages codecs; } ||
        say "Going on without TIFF, HEIC or AVIF."
    need_onnxruntime
    # Someone who only wants the server is not made to install the test library.
    has_library cmocka && testing=ON
    options=(
        -DBUILD_TESTING="$testing"
        -DONNXRUNTIME_INCLUDE_DIR="${ort_header%/*}"
        -DONNXRUNTIME_LIBRARY="$ort_library"
    )
    [[ ${CI-} == true ]] && options+=(-DINFERD_WERROR=ON)
    cmake --preset "$preset" --log-level=WARNING "${options[@]}" >/dev/null
}

# build PRESET [CMAKE_BUILD_OPTION...]
build() {
    configure "$1"
    say "Building the $1 preset"
    cmake --build --preset "$1" "${@:2}"
}
