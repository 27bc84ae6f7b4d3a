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
