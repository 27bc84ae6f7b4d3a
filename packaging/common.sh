# What deb, tarball and rootfs share. Each takes a finished build, and a folder for its result.
set -euo pipefail
umask 022
export LC_ALL=C

if (($# != 2)); then
    echo "Usage: $0 BUILD_FOLDER OUTPUT_FOLDER" >&2
    exit 2
fi
mkdir -p "$2"
build=$(realpath "$1")
output=$(realpath "$2")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

built_version() {
    "$build/inferd" --version | cut -d' ' -f2
}

# install_into PREFIX
install_into() {
    cmake --install "$build" --prefix "$1" --strip >/dev/null
}

# libraries_of FILE...
# Prints "NAME PATH" for each shared library that they load, directly or not.
libraries_of() {
    ldd "$@" | awk '
        /not found/ { print "Missing library:", $1 > "/dev/stderr"; exit 1 }
        $2 == "=>"  { print $1, $3 }' | sort -u
}

system_library() {
    cc -print-file-name="$1" | xargs realpath --no-symlinks
}

# packages_of FILE...
# Debian's database may list a file with or without its /usr, so half of the questions fail.
packages_of() {
    local paths
    mapfile -t paths < <(realpath "$@")
    { dpkg-query --search "${paths[@]}" "${paths[@]#/usr}" 2>/dev/null || true; } |
        grep -v '^diversion' | cut -d: -f1 | sort -u
}
