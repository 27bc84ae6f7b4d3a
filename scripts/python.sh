# The Python environment of the tests, the linters and the benchmark.

readonly venv=$deps/venv

# need_python REQUIREMENTS_FILE...
# Puts the environment on PATH. It keeps a copy of each file that it has installed in full.
need_python() {
    local file
    if ! [[ -d $venv/installed && -x $venv/bin/python ]]; then
        python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
            die "Python 3.10 or later is needed; python3 is $(python3 --version)."
        say "Creating a Python environment in .deps/venv"
        python3 -m venv --clear "$venv" || die "Could not create it."
        mkdir "$venv/installed"
    fi
    PATH=$venv/bin:$PATH
    # pip compiles nothing, so with this every start would compile all that it imports.
    unset PYTHONDONTWRITEBYTECODE

    for file; do
        cmp --silent "$file" "$venv/installed/${file##*/}" && continue
        say "Installing the Python packages of $file"
        pip_install --requirement "$file"
        cp "$file" "$venv/installed/"
    done
}

need_pip() {
    need_packages pip
    need_python
}

# pip_install_in ENVIRONMENT ARGUMENT...
pip_install_in() {
    "$1/bin/python" -m pip install --quiet --no-compile --disable-pip-version-check "${@:2}"
}

pip_install() {
    pip_install_in "$venv" "$@"
}
