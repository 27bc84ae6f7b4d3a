# `./dev fuzz`. Each target's corpus, log and findings stay in build/fuzz/work/.

fuzz_targets() {
    local source
    for source in tests/fuzz/fuzz_*.c; do
        source=${source#tests/fuzz/fuzz_}
        echo "${source%.c}"
    done
}

# fuzz_target TARGET LIBFUZZER_OPTION...
fuzz_target() {
    local target=$1 work=build/fuzz/work options=("${@:2}")
    local log=$work/$target.log dictionary=tests/fuzz/dictionaries/$target.dict
    [[ -f $dictionary ]] && options+=(-dict="$dictionary")
    options+=(-max_len=4096 -timeout=30 -artifact_prefix="$work/$target-" "$work/$target")
    [[ -d tests/fuzz/findings/$target ]] && options+=("tests/fuzz/findings/$target")

    if UBSAN_OPTIONS=print_stacktrace=1 "build/fuzz/tests/fuzz/fuzz_$target" "${options[@]}" &>"$log"; then
        say "$target: $(awk '$2 == "DONE" { print substr($1, 2), "inputs,", $4, "edges" }' "$log")"
    else
        grep --text --invert-match '^#[0-9]' "$log" >&2
        say "$target failed. Once it is mended, add the input to tests/fuzz/findings/$target/."
        return 1
    fi
}

# fuzz_all SECONDS SEED TARGET...
# Runs as many at once as there are cores.
fuzz_all() {
    export -f fuzz_target say
    printf '%s\n' "${@:3}" | xargs -P "$(nproc)" -I {} \
        bash -c 'fuzz_target "$@"' fuzz {} -max_total_time="$1" -seed="$2"
}

dev_fuzz() {
    local seconds=60 seed=0 known targets=()
    mapfile -t known < <(fuzz_targets)
    while (($#)); do
        case $1 in
        --seconds | --seed)
            [[ ${2-} =~ ^[1-9][0-9]*$ ]] || wrong_usage "$1 takes a number above 0."
            printf -v "${1#--}" %s "$2"
            shift
            ;;
        *)
            [[ -f tests/fuzz/fuzz_$1.c ]] || wrong_usage "Unknown target '$1'; they are ${known[*]}."
            targets+=("$1")
            ;;
        esac
        shift
    done
    ((${#targets[@]})) || targets=("${known[@]}")

    need_packages build test fuzz
    # Only some distributions leave it out of clang's own packages.
    need_packages libfuzzer
    build fuzz --target "${targets[@]/#/fuzz_}"
    python3 tests/fuzz/seeds.py build/fuzz/work
    fuzz_all "$seconds" "$seed" "${targets[@]}" || die "Fuzzing found a fault."
}
