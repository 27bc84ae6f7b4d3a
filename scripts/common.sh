# What every script uses.

say() {
    printf 'dev: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 1
}

has_command() {
    command -v "$1" >/dev/null
}

# install_folder FOLDER COMMAND...
# Runs COMMAND with one more argument, an empty folder, which becomes FOLDER only if COMMAND
# succeeds. An interrupted install therefore never passes for a finished one.
install_folder() {
    local folder=$1 partial=$1.partial
    shift
    if rm -rf "$partial" && mkdir -p "$partial" && "$@" "$partial"; then
        rm -rf "$folder" && mv "$partial" "$folder"
    else
        rm -rf "$partial"
        return 1
    fi
}

# Prints the name of a conda client, or fails if there is none.
conda_client() {
    local client
    for client in micromamba mamba conda; do
        has_command "$client" && echo "$client" && return
    done
    return 1
}

# conda_create EMPTY_FOLDER PACKAGE...
conda_create() {
    # Conda clients refuse a prefix that exists and is not an environment.
    rmdir "$1" && "$(conda_client)" create --yes --quiet --prefix "$1" \
        --override-channels --channel conda-forge "${@:2}"
}

# option_value NAME ARGUMENT...
# Prints the last value that the arguments give to --NAME, if any.
option_value() {
    local name=$1 value=
    while shift && (($#)); do
        case $1 in
        "--$name") value=${2-} ;;
        "--$name="*) value=${1#*=} ;;
        esac
    done
    echo "$value"
}
