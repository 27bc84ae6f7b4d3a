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
    drop_x265 "$1"
}

# drop_x265 PREFIX
# Some distributions link libheif to x265, which is under the GPL and only encodes. There, a copy of
# libheif is carried, and linked instead to functions of the same names that offer no encoder.
drop_x265() {
    local home=$1/lib/inferd stand_in=libno-hevc-encoder.so.0 name path x265
    read -r name path < <(libraries_of "$home/inferd-decoder" | grep '^libheif\.') || return 0
    x265=$(patchelf --print-needed "$path" | grep '^libx265\.') || return 0
    carry "$1" libraries "$path"
    nm --dynamic --undefined-only "$path" |
        awk '$2 ~ /^x265_/ { print "void *" $2 "(void) { return 0; }" }' |
        cc -x c - -shared -s -o "$home/libraries/$stand_in" -Wl,-z,now,--no-as-needed,-soname,$stand_in
    chmod 644 "$home/libraries/$stand_in"
    patchelf --replace-needed "$x265" $stand_in "$home/libraries/$name"
    patchelf --set-rpath \$ORIGIN "$home/libraries/$name"
    patchelf --set-rpath \$ORIGIN/libraries "$home/inferd-decoder"
}

# Prints the plugins that read AVIF and HEIC, where libheif has its codecs in plugins.
heif_decoders() {
    compgen -G '/usr/lib/*/libheif/plugins/libheif-dav1d.so' || true
    compgen -G '/usr/lib/*/libheif/plugins/libheif-libde265.so' || true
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

# carry PREFIX FOLDER FILE...
# Copies files of the system's to a folder beside the programs, and their licences to the manual.
carry() {
    local package
    install -D -m 644 -t "$1/lib/inferd/$2" "${@:3}"
    for package in $(packages_of "${@:3}"); do
        install -D -m 644 "/usr/share/doc/$package/copyright" "$1/share/doc/inferd/libraries/$package"
    done
}

# carry_libraries PREFIX FILE...
# Copies what they load, but for the names that the caller's left_to_the_system prints.
carry_libraries() {
    local tree=$1 libraries=$1/lib/inferd/libraries needed paths file
    shift
    needed=$(libraries_of "$@" | grep -vF "$tree/")
    mapfile -t paths < <(join -v 1 -o 1.2 <(echo "$needed") <(left_to_the_system | sort))
    carry "$tree" libraries "${paths[@]}"
    for file in "$libraries"/*; do
        patchelf --set-rpath \$ORIGIN "$file"
    done
    for file; do
        patchelf --set-rpath "\$ORIGIN/$(realpath --relative-to="${file%/*}" "$libraries")" "$file"
    done
}
