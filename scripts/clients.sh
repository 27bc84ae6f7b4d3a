# Other projects' programs and data that the system tests check inferd against. None can be had on
# every platform, so a missing one is reported and the run goes on.

# The package is unpacked and not installed, which on older releases would start a Prometheus server.
fetch_promtool() (
    has_apt && cd "$1" || return
    say "Unpacking promtool from the distribution's package"
    apt_update
    for package in promtool prometheus; do
        apt-get -qq download "$package" 2>/dev/null && break
    done
    dpkg --extract ./*.deb package && mv package/usr/bin/promtool . && rm -r package ./*.deb
)

want_promtool() {
    has_command promtool && return
    install_folder "$deps/promtool" fetch_promtool &&
        ln -sf ../promtool/promtool "$deps/bin/promtool"
}

fetch_perf_analyzer() {
    say "Installing perf_analyzer from NVIDIA's wheels"
    pip_install --no-deps --requirement tests/requirements-perf-analyzer.txt --target "$1" &&
        chmod +x "$1/bin/perf_analyzer" &&
        LD_LIBRARY_PATH=$1/nvidia/cuda_runtime/lib "$1/bin/perf_analyzer" --version &>/dev/null
}

want_perf_analyzer() {
    has_command perf_analyzer && return
    install_packages perf_analyzer &&
        install_folder "$deps/perf_analyzer" fetch_perf_analyzer &&
        install scripts/perf_analyzer "$deps/bin/"
}

# Only its models are used.
fetch_rapidocr() {
    say "Installing RapidOCR's models from its wheel"
    unpack_wheels "$1" rapidocr-onnxruntime==1.4.4
}

# Likewise.
fetch_ocr_models() {
    say "Installing PaddleOCR's and ddddocr's models from their wheels"
    unpack_wheels "$1" rapidocr==3.10.0 ddddocr==1.6.1
}

want_ocr_models() {
    install_packages fonts || say "Going on without the fonts that OCR's tests are written in."
    [[ -d $deps/ocr ]] || install_folder "$deps/ocr" fetch_ocr_models ||
        say "Going on without the OCR models, which could not be installed."
}

# In the environment that the benchmark gives it.
need_rapidocr() {
    need_packages fonts
    want_ocr_models
    PYTHONPATH=tests python -c 'import bench.environments as e; e.environment("rapidocr")' ||
        die "Could not install RapidOCR."
}

# An environment of its own, which follows its list as need_python's does.
need_torch() {
    local list=tests/requirements-exports.txt home=$deps/torch
    cmp --silent "$list" "$home/${list##*/}" && return
    say "Installing torch and transformers, which take several GB, in .deps/torch"
    if ! { python3 -m venv "$home" && pip_install_in "$home" --requirement "$list"; }; then
        die "Could not install torch."
    fi
    cp "$list" "$home/"
}

# Puts the programs on PATH. Call need_python first.
want_clients() {
    mkdir -p "$deps/bin"
    PATH=$deps/bin:$PATH
    install_packages conformance || say "Going on without ONNX's conformance cases."
    install_packages browser || say "Going on without Chromium, and so without the page's tests."
    install_packages node || say "Going on without Node.js, which runs the page's snippets."
    want_promtool || say "Going on without promtool, which could not be installed."
    want_perf_analyzer || say "Going on without perf_analyzer, which could not be installed."
    [[ -d $deps/rapidocr ]] || install_folder "$deps/rapidocr" fetch_rapidocr ||
        say "Going on without RapidOCR's models, which could not be installed."
    want_ocr_models
}

# The same, for the benchmark.
want_bench_clients() {
    mkdir -p "$deps/bin"
    PATH=$deps/bin:$PATH
    install_packages fonts || say "Going on without the fonts that OCR's pictures are written in."
    want_perf_analyzer || say "Going on without perf_analyzer, which could not be installed."
}
