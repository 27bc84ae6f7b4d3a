# What the scripts beside it share. Each takes a finished build, and a folder for its result.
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

# carry_libraries PREFIX PROGRAM...
# Copies what they load, but for the names that the caller's left_to_the_system prints.
carry_libraries() {
    local tree=$1 home=$1/lib/inferd needed paths package file
    shift
    needed=$(libraries_of "$@")
    mapfile -t paths < <(join -v 1 -o 1.2 <(echo "$needed") <(left_to_the_system | sort))
    install -D -m 644 -t "$home/libraries" "${paths[@]}"
    for package in $(packages_of "${paths[@]}"); do
        install -D -m 644 "/usr/share/doc/$package/copyright" "$tree/share/doc/inferd/libraries/$package"
    done
    for file in "$home"/libraries/*; do
        patchelf --set-rpath \$ORIGIN "$file"
    done
    for file; do
        patchelf --set-rpath \$ORIGIN/libraries "$file"
    done
}
