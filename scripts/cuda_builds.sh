# Which of Microsoft's CUDA builds of ONNX Runtime fits a machine. It is asked before one is
# installed, and as the CUDA image starts. Whoever sources this defines say().

# The best comes first. Kernels for X.Y also run on a later X.Z, and PTX on anything later.
# Machine  Release  CUDA  Least driver  PTX   Kernels, by compute capability
readonly cuda_build_table='
x86_64     1.32.0   13    580           none  7.5 8.0 8.6 8.9 9.0 12.0
x86_64     1.28.0   13    580           12.0  7.5 8.0 8.6 8.9 9.0 10.0 12.0
x86_64     1.26.0   12    525           9.0   6.0 7.0 7.5 8.0 8.6 9.0
aarch64    1.32.0   13    580           none  8.7 8.9 9.0 10.0 11.0 12.0
'

# cuda_build RELEASE
# Prints its row for this machine, from the third column on.
cuda_build() {
    local machine release rest ours
    ours=$(uname -m)
    while read -r machine release rest; do
        [[ $machine == "$ours" && $release == "$1" ]] && echo "$rest" && return
    done <<<"$cuda_build_table"
    return 1
}

cuda_releases() {
    awk -v machine="$(uname -m)" '$1 == machine { print $2 }' <<<"$cuda_build_table"
}

cuda_major() {
    cuda_build "$1" | cut -d' ' -f1
}

# cuda_runtime FOLDER RELEASE
cuda_runtime() {
    echo "$1/cuda$(cuda_major "$2")/onnxruntime-$2/lib/libonnxruntime.so"
}

# Prints "DRIVER CAPABILITY" for each GPU. Without nvidia-smi, the driver alone may be known.
nvidia_gpus() {
    local query=(timeout 20 nvidia-smi '--query-gpu=driver_version,compute_cap' '--format=csv,noheader')
    # The two count GPUs in different orders, so only UUIDs are passed on.
    [[ ${CUDA_VISIBLE_DEVICES-} != GPU-* ]] || query+=("--id=$CUDA_VISIBLE_DEVICES")
    "${query[@]}" | sed -nE 's/^([0-9]+)[0-9.]*, *([0-9]+\.[0-9])?.*/\1 \2/p' | grep . ||
        sed -nE '1s/.* ([0-9]{3,})\.[0-9]+.*/\1/p' /proc/driver/nvidia/version || true
} 2>/dev/null

# cuda_build_fits RELEASE DRIVER [CAPABILITY]
cuda_build_fits() {
    local driver=$2 capability=${3-} least ptx kernels kernel
    read -r _ least ptx kernels < <(cuda_build "$1")
    ((driver >= least)) || return
    [[ -n $capability ]] || return 0
    for kernel in $kernels; do
        ((${kernel%.*} == ${capability%.*} && ${kernel#*.} <= ${capability#*.})) && return
    done
    [[ $ptx != none ]] && ((${ptx/./} <= ${capability/./}))
}

# cuda_build_count RELEASE GPUS
cuda_build_count() {
    local driver capability count=0
    while read -r driver capability; do
        cuda_build_fits "$1" "$driver" "$capability" && ((++count))
    done <<<"$2"
    echo "$count"
}

# choose_cuda_build RELEASES
# Prints the first of those that fit the most GPUs, or else $CUDA_BUILD, and says which and why.
choose_cuda_build() {
    local releases gpus release count best=0 chosen=${CUDA_BUILD-} why
    read -rd '' -a releases <<<"$1" || true
    if ((${#releases[@]} == 0)); then
        say "There is no CUDA build of ONNX Runtime for $(uname -m)."
        return 1
    elif [[ -n $chosen ]]; then
        [[ " ${releases[*]} " == *" $chosen "* ]] ||
            { say "CUDA_BUILD=$chosen is not one of: ${releases[*]}." && return 1; }
        why="as CUDA_BUILD says"
    elif gpus=$(nvidia_gpus) && [[ -z $gpus ]]; then
        chosen=${releases[0]} why="the default, since no NVIDIA driver answers"
    else
        for release in "${releases[@]}"; do
            count=$(cuda_build_count "$release" "$gpus")
            ((count <= best)) || best=$count chosen=$release
        done
        why=$(awk '{ driver = $1 } $2 && !seen[$2]++ { all = all (all ? ", " : "") $2 }
                   END { print "driver " driver (all ? " and compute capability " all : "") }' <<<"$gpus")
        ((best > 0)) || { say "No CUDA build of ONNX Runtime (${releases[*]}) fits $why." && return 1; }
        count=$(wc -l <<<"$gpus") why="for $why"
        ((best == count)) || why+="; it fits only $best of the $count GPUs"
    fi
    say "Taking ONNX Runtime $chosen with CUDA $(cuda_major "$chosen"), $why."
    echo "$chosen"
}
