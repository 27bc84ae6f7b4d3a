# ONNX Runtime: from $ONNXRUNTIME_ROOT or the system, else conda-forge, else Microsoft's archive.

readonly ort_oldest_api=24
readonly ort_version=1.24.2
readonly ort_releases=${ONNXRUNTIME_MIRROR:-https://github.com/microsoft/onnxruntime/releases/download}

first_file() {
    local path
    for path; do
        [[ -f $path ]] && echo "$path" && return
    done
    return 1
}

# Sets ort_header and ort_library, and succeeds if the prefix holds a recent enough release.
find_ort_in() {
    local prefix=$1 api
    ort_header=$(first_file "$prefix"/include/{,onnxruntime/{,core/session/}}onnxruntime_c_api.h) &&
        ort_library=$(first_file "$prefix"/{lib,lib64,lib/"$(uname -m)"-linux-gnu}/libonnxruntime.so) &&
        api=$(awk '$1 == "#define" && $2 == "ORT_API_VERSION" { print $3 }' "$ort_header") &&
        ((api >= ort_oldest_api))
}

fetch_ort_archive() {
    local folder=$1 arch url
    case $(uname -m) in
    x86_64) arch=x64 ;;
    aarch64) arch=aarch64 ;;
    *) say "Microsoft publishes no ONNX Runtime for $(uname -m)." && return 1 ;;
    esac
    need_packages download
    url=$ort_releases/v$ort_version/onnxruntime-linux-$arch-$ort_version.tgz
    say "Installing ONNX Runtime from $url"
    curl --fail --location --retry 3 --no-progress-meter --output "$folder/archive.tgz" "$url" &&
        tar -xzf "$folder/archive.tgz" -C "$folder" --strip-components=1 --no-same-owner &&
        rm "$folder/archive.tgz"
}

fetch_ort() {
    if conda_client >/dev/null; then
        say "Installing ONNX Runtime $ort_version from conda-forge with $(conda_client)"
        conda_create "$1" "onnxruntime-cpp=$ort_version=*cpu"
    else
        fetch_ort_archive "$1"
    fi
}

# Sets ort_header and ort_library.
need_onnxruntime() {
    local wanted="ONNX Runtime 1.$ort_oldest_api or later" prefix
    if [[ -n ${ONNXRUNTIME_ROOT-} ]]; then
        find_ort_in "$(cd "$caller_dir" && realpath -m "$ONNXRUNTIME_ROOT")" && return
        die "ONNXRUNTIME_ROOT=$ONNXRUNTIME_ROOT lacks the include/ and lib/ of $wanted."
    fi
    for prefix in /usr/local /usr "$deps/onnxruntime"; do
        find_ort_in "$prefix" && return
    done
    install_folder "$deps/onnxruntime" fetch_ort && find_ort_in "$deps/onnxruntime" && return
    die "Could not fetch ONNX Runtime. Set ONNXRUNTIME_ROOT to a folder that holds $wanted."
}
