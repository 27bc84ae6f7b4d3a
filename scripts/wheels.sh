# Wheels that are unpacked for their files, and not installed. wheels.txt has their sums.

readonly wheel_sums=${BASH_SOURCE[0]%/*}/wheels.txt

# pinned NAME==VERSION...
# Prints them as requirements that pip holds to their sums.
pinned() {
    local wheel
    for wheel; do
        awk -v wheel="$wheel" '
            $1 == wheel { sums = sums " --hash=sha256:" $3 }
            END { if (!sums) exit 1; print wheel sums }' "$wheel_sums" ||
            { say "$wheel_sums has no sum for $wheel." && return 1; }
    done
}

# unpack_wheels FOLDER NAME==VERSION...
# No Python code of theirs is run, so the version of Python that they are built for is no matter.
unpack_wheels() {
    local requirements
    # pip holds the wheels and their files in $TMPDIR. CUDA's take gigabytes, and /tmp may be memory.
    requirements=$(pinned "${@:2}") &&
        TMPDIR=${TMPDIR:-/var/tmp} pip_install --no-deps --only-binary :all: --python-version 3.12 \
            --target "$1" --require-hashes --requirement <(echo "$requirements")
}

# unpack_onnxruntime NAME==VERSION FOLDER
# Lays out a wheel of ONNX Runtime like its release archive: lib/, and the licences beside it.
unpack_onnxruntime() {
    local wheel=$2/wheel/onnxruntime
    unpack_wheels "$2/wheel" "$1" && mkdir "$2/lib" &&
        rm -f "$wheel"/capi/*tensorrt.so && mv "$wheel"/capi/lib*.so* "$2/lib/" &&
        mv "$wheel"/{LICENSE,ThirdPartyNotices.txt} "$2/" && rm -r "$2/wheel" &&
        ln -s "libonnxruntime.so.${1#*==}" "$2/lib/libonnxruntime.so"
}
