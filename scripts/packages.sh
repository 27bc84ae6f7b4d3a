# System packages: installed with apt on Debian and Ubuntu, named elsewhere.

# Needed for     Debian package      Present if
readonly package_table='
build            build-essential     has_command cc
build            cmake               has_command cmake
build            ninja-build         has_command ninja
build            pkg-config          has_command pkg-config
build            libmicrohttpd-dev   has_library libmicrohttpd
build            libnghttp2-dev      has_library libnghttp2
build            libgnutls28-dev     has_library gnutls
build            libjansson-dev      has_library jansson
build            libuv1-dev          has_library libuv
build            libjpeg-dev         has_library libjpeg
build            libpng-dev          has_library libpng
build            libdeflate-dev      has_header libdeflate.h
build            liblcms2-dev        has_library lcms2
build            libcurl4-openssl-dev has_library libcurl
build            libvulkan-dev       has_header vulkan/vulkan_core.h
build            libwebp-dev         has_library libwebpdemux
build            libgif-dev          has_header gif_lib.h
build            libisal-dev         has_library libisal
build            libseccomp-dev      has_library libseccomp
build            libutf8proc-dev     has_library libutf8proc
build            libpcre2-dev        has_library libpcre2-8
build            libprotobuf-c-dev   has_library libprotobuf-c
build            protobuf-c-compiler has_command protoc-c
formats          libtiff-dev         has_library libtiff-4
formats          libheif-dev         has_library libheif
codecs           libheif-plugin-dav1d has_heif_codec dav1d
codecs           libheif-plugin-libde265 has_heif_codec libde265
download         curl                has_command curl
download         ca-certificates     has_certificates
pip              python3-venv        has_python_module ensurepip
python           python3-venv        has_python_module ensurepip
python           python3-dev         has_python_headers
test             libcmocka-dev       has_library cmocka
test             curl                has_command curl
test             openssl             has_command openssl
conformance      libonnx-testdata    test -d /usr/share/libonnx-testdata
browser          chromium            has_command chromium
node             nodejs              has_command node
fonts            fonts-dejavu-core   has_font DejaVuSerif.ttf
fonts            fonts-liberation2   has_font LiberationSerif-Regular.ttf
fonts            fonts-wqy-microhei  has_font wqy-microhei.ttc
perf_analyzer    libb64-0d           has_shared_object libb64.so.0d
vulkan           libvulkan1          has_shared_object libvulkan.so.1
mesa             mesa-vulkan-drivers has_shared_object libvulkan_lvp.so
qemu             qemu-user           has_command qemu-x86_64
package          dpkg-dev            has_command dpkg-shlibdeps
package          patchelf            has_command patchelf
shells           zsh                 has_command zsh
shells           fish                has_command fish
shells           mandoc              has_command mandoc
containers       buildah             has_command buildah
containers       lintian             has_command lintian
bootstrap        debootstrap         test -x /usr/sbin/debootstrap
bootstrap        git                 has_command git
arm64            mmdebstrap          has_command mmdebstrap
arm64            gcc-aarch64-linux-gnu has_command aarch64-linux-gnu-gcc
arm64            libc6-dev-arm64-cross test -d /usr/aarch64-linux-gnu/include
lint             git                 has_command git
lint             shellcheck          has_command shellcheck
fuzz             clang               has_command clang
fuzz             llvm                has_command llvm-symbolizer
fuzz             python3             has_command python3
libfuzzer        libclang-rt-dev     has_libfuzzer
bench            wrk                 has_command wrk
bench            nghttp2-client      has_command h2load
gpu-kit          xz-utils            has_command xz
namespaces       iproute2            has_command ip
'

has_library() {
    pkg-config --exists "$1" 2>/dev/null
}

has_header() {
    cc -E -x c -include "$1" /dev/null &>/dev/null
}

# Older builds of libheif have their codecs linked in, and no such folder.
has_heif_codec() {
    local folders=(/usr/lib/*/libheif/plugins)
    [[ ! -d ${folders[0]} || -f ${folders[0]}/libheif-$1.so ]]
}

has_shared_object() {
    [[ $(/sbin/ldconfig --print-cache) == *"$1 "* ]]
}

has_font() {
    compgen -G "/usr/share/fonts/truetype/*/$1" >/dev/null
}

has_libfuzzer() {
    compgen -G "$(clang --print-runtime-dir)/libclang_rt.fuzzer*.a" >/dev/null
}

has_python_module() {
    python3 -c "import $1" 2>/dev/null
}

# KServe pins a psutil that has no arm64 wheel, so pip compiles it there.
has_python_headers() {
    [[ -f $(python3 -c 'import sysconfig; print(sysconfig.get_path("include"))')/Python.h ]]
} 2>/dev/null

has_certificates() {
    [[ -d /etc/pki/tls || -s /etc/ssl/certs/ca-certificates.crt || -s /etc/ssl/ca-bundle.pem ]]
}

has_apt() {
    has_command apt-get && has_command dpkg
}

apt_as_root() {
    local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 "$@")
    if ((EUID == 0)); then
        "${command[@]}"
    elif has_command sudo; then
        sudo "${command[@]}"
    else
        say "There is no sudo. As root, run: apt-get $*"
        return 1
    fi
}

# One unreachable source fails the whole update, though the others may hold all that is needed.
apt_update() {
    [[ -v apt_updated ]] || apt_as_root update || true
    apt_updated=yes
}

# missing_packages PURPOSE...
missing_packages() {
    local row
    while read -ra row; do
        if ((${#row[@]})) && [[ " $* " == *" ${row[0]} "* ]] && ! "${row[@]:2}"; then
            echo "${row[1]}"
        fi
    done <<<"$package_table"
}

# install_packages PURPOSE...
# Fails, naming the packages, if any is still missing afterwards.
install_packages() {
    local missing
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]})) && has_apt; then
        say "Installing ${missing[*]}"
        apt_update
        apt_as_root install --yes --no-install-recommends "${missing[@]}" >/dev/null
        mapfile -t missing < <(missing_packages "$@")
    fi
    ((${#missing[@]})) || return 0
    say "Missing, by their Debian names: ${missing[*]}"
    return 1
}

need_packages() {
    install_packages "$@" || die "Install them, then try again."
}
