# The checks of `./dev lint`. All of them run, so that one pass shows everything there is to fix.

lint_clang_format() {
    git ls-files -z '*.c' '*.h' | xargs -0 clang-format --dry-run --Werror
}

lint_clang_tidy() {
    git ls-files -z '*.c' |
        xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet --warnings-as-errors='*'
}

# A relative path would reach a layer that the build keeps out of sight.
lint_includes() {
    ! git --no-pager grep --line-number -E '#\s*include\s*["<]\.\./' -- '*.c' '*.h'
}

lint_include_cycles() {
    scripts/include-cycles
}

lint_ruff() {
    ruff check --quiet
}

lint_ruff_format() {
    ruff format --check --quiet
}

lint_mypy() {
    mypy --no-error-summary
}

want_biome() {
    PATH=$PATH:$deps/biome/bin
    has_command biome && return
    conda_client >/dev/null && install_folder "$deps/biome" fetch_biome
}

fetch_biome() {
    say "Installing Biome from conda-forge"
    conda_create "$1" biome=2.4.10
}

lint_biome() {
    if want_biome; then
        (cd server/api/page && biome check --error-on-warnings)
    else
        say "Going on without Biome, which needs a conda client or a place on PATH."
    fi
}

lint_shellcheck() {
    shellcheck --external-sources --check-sourced dev .ci/run scripts/{get-runtime,include-cycles,perf_analyzer} \
        docker/{prepare,inferd-cuda} packaging/{deb,gpu-kit,tarball,rootfs} tests/gpu_kit/run \
        packaging/debian/{postinst,prerm,postrm}
}

lint() {
    local check failed=()
    for check in clang_format clang_tidy includes include_cycles ruff ruff_format mypy biome shellcheck; do
        say "Checking: ${check//_/-}"
        "lint_$check" || failed+=("${check//_/-}")
    done
    ((${#failed[@]} == 0)) || die "Failed: ${failed[*]}"
}
