# The bare systems of `./dev test --distributions`, each in a folder of .deps/distributions, and the
# libraries for arm64. Making them takes root. A test whose system is missing is skipped.

readonly distributions=$deps/distributions

# bootstrap SUITE FOLDER SCRIPT [OPTION...]
# The scripts are debootstrap's. Each knows its distribution's mirror.
bootstrap() {
    /usr/sbin/debootstrap --variant=minbase "${@:4}" "$1" "$2" '' "$3" >/dev/null &&
        rm -f "$2"/var/cache/apt/archives/*.deb
}

# fetch_debian SUITE FOLDER
fetch_debian() {
    say "Making a bare Debian $1"
    bootstrap "$1" "$2" sid
}

# Debian 12 has no package of them.
fetch_ubuntu_keys() {
    chroot "$distributions/debian-13" sh -ec 'cd /tmp && apt-get -qq update &&
        apt-get -qq download ubuntu-keyring && cat ubuntu-*.deb && rm ubuntu-*.deb' >"$1/keys.deb" &&
        dpkg --extract "$1/keys.deb" "$1"
}

# fetch_ubuntu SUITE FOLDER
# With the sources that Ubuntu's own images have.
fetch_ubuntu() {
    local keys=$distributions/ubuntu-keys sources=$2/etc/apt/sources.list mirror
    [[ -d $keys ]] || install_folder "$keys" fetch_ubuntu_keys || return
    say "Making a bare Ubuntu $1"
    bootstrap "$1" "$2" gutsy --keyring="$keys/usr/share/keyrings/ubuntu-archive-keyring.gpg" &&
        read -r _ mirror _ <"$sources" &&
        printf "deb $mirror %s main universe\n" "$1" "$1-updates" >"$sources"
}

describe_neoverse_n1() {
    local processor
    for ((processor = 0; processor < $(nproc --all); processor++)); do
        printf '%s\t: %s\n' processor $processor Features 'fp asimd' 'CPU implementer' 0x41 \
            'CPU architecture' 8 'CPU variant' 0x4 'CPU part' 0xd0c 'CPU revision' 1
        echo
    done
}

# fetch_arm64_libraries FOLDER
# Debian 12's, unpacked and not installed. Their links must not lead to this machine's.
fetch_arm64_libraries() {
    local packages link
    say "Unpacking the libraries for arm64"
    packages=$(awk '$1 ~ /^(build|formats|test)$/ && $2 ~ /^lib.*-dev$/ { print $2 }' <<<"$package_table")
    mmdebstrap --quiet --variant=extract --architectures=arm64 \
        --include="libc6-dev libstdc++6 ${packages//$'\n'/ }" bookworm "$1" || return
    while read -r link; do
        ln --symbolic --force --no-dereference --relative "$1$(readlink "$link")" "$link"
    done < <(find "$1" -type l -lname '/*')
    # QEMU looks here first. ONNX Runtime crashes on the description of an x86-64 processor.
    mkdir -p "$1/proc" && describe_neoverse_n1 >"$1/proc/cpuinfo"
}

fetch_arm64_onnxruntime() {
    PIP_PLATFORM=manylinux_2_28_aarch64 unpack_onnxruntime "onnxruntime==$ort_version" "$1"
}

# want_distribution NAME FETCH_COMMAND...
want_distribution() {
    [[ -d $distributions/$1 ]] || install_folder "$distributions/$1" "${@:2}" ||
        say "Going on without $1, which could not be made."
}

# Call need_python first.
want_distributions() {
    ((EUID == 0)) || die "Other systems are made and entered as root."
    need_packages bootstrap
    want_distribution debian-12 fetch_debian bookworm
    want_distribution debian-13 fetch_debian trixie
    want_distribution ubuntu-22.04 fetch_ubuntu jammy
    want_distribution ubuntu-24.04 fetch_ubuntu noble
    if [[ $(uname -m) == x86_64 ]] && install_packages arm64 qemu; then
        want_distribution arm64 fetch_arm64_libraries
        want_distribution arm64-onnxruntime fetch_arm64_onnxruntime
    fi
}
