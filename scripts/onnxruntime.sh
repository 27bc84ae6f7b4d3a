# ONNX Runtime for the CPU: from $ONNXRUNTIME_ROOT or the system, else fetched. What is fetched is
# the library of the release in runtimes.sh, with the header of the oldest that works, so that the
# compiler refuses any call that the oldest lacks.

readonly ort_oldest=1.24.2 ort_oldest_api=24
readonly ort_header_sums=(
    '9ed0d7054a4e74249467365b25b415d36f51a44a6349e2a994a1812e4723d1e2  onnxruntime_c_api.h'
    'e94ac3490697bdb107844fa9d403952ee7136134132a057eae5c1207b57ce352  onnxruntime_ep_c_api.h'
)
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
    local folder=$1 url=$ort_releases/v$ort_oldest/onnxruntime-linux-x64-$ort_oldest.tgz
    need_packages download
    say "Taking ONNX Runtime's header from $url"
    mkdir "$folder" &&
        curl --fail --location --retry 3 --no-progress-meter --output "$folder.tgz" "$url" &&
        tar -xzf "$folder.tgz" -C "$folder" --strip-components=1 --no-same-owner
}

# No wheel has them. They are the same in every package, and nothing else of the package is kept.
fetch_ort_headers() {
    local folder=$1 package=$1/package
    if conda_client >/dev/null; then
        say "Taking ONNX Runtime's header from conda-forge with $(conda_client)"
        mkdir "$package" && conda_create "$package" --no-deps "onnxruntime-cpp=$ort_oldest=*cpu"
    else
        fetch_ort_archive "$package"
    fi &&
        find "$package" -name 'onnxruntime_*c_api.h' -type f -exec cp -t "$folder" {} + &&
        rm -rf "$package" "$package.tgz" &&
        (cd "$folder" && printf '%s\n' "${ort_header_sums[@]}" | sha256sum --check --quiet >&2)
}

fetch_ort() {
    mkdir "$1/include" && fetch_ort_headers "$1/include" || return
    need_pip
    say "Installing ONNX Runtime $ort_version from Microsoft's wheel"
    unpack_onnxruntime "onnxruntime==$ort_version" "$1"
}

# Sets ort_header and ort_library.
need_onnxruntime() {
    local wanted="ONNX Runtime 1.$ort_oldest_api or later" fetched=$deps/onnxruntime-$ort_version prefix
    if [[ -n ${ONNXRUNTIME_ROOT-} ]]; then
        find_ort_in "$(cd "$caller_dir" && realpath -m "$ONNXRUNTIME_ROOT")" && return
        die "ONNXRUNTIME_ROOT=$ONNXRUNTIME_ROOT lacks the include/ and lib/ of $wanted."
    fi
    for prefix in /usr/local /usr "$fetched"; do
        find_ort_in "$prefix" && return
    done
    install_folder "$fetched" fetch_ort && find_ort_in "$fetched" && return
    die "Could not fetch ONNX Runtime. Set ONNXRUNTIME_ROOT to a folder that holds $wanted."
}

# For the tests. Call need_python first.
want_oldest_onnxruntime() {
    [[ -d $deps/oldest-onnxruntime ]] ||
        install_folder "$deps/oldest-onnxruntime" unpack_onnxruntime "onnxruntime==$ort_oldest" ||
        say "Going on without ONNX Runtime $ort_oldest, which could not be installed."
}
