# shellcheck shell=bash
# Environments from conda-forge, under build/conda. The caller sets source_dir.

conda_dir=${source_dir:?}/build/conda
conda_platform=linux-$(uname -m | sed 's/x86_64/64/')

# conda_environment NAME ARGUMENT...: makes it, unless it was made from the same arguments.
conda_environment() {
    local folder=$conda_dir/$1 recipe
    recipe="$* $(cat "$source_dir"/packaging/bundled*.txt)"
    [ "$(cat "$folder/.recipe" 2>/dev/null)" != "$recipe" ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "error: this needs micromamba, to get packages from conda-forge" >&2
        echo "hint: install it as its documentation says, and put it on PATH" >&2
        return 1
    fi
    echo "Getting '$1' from conda-forge" >&2
    rm -rf "$folder"
    micromamba create --yes --quiet --root-prefix "$conda_dir/cache" --prefix "$folder" \
        --platform "$conda_platform" --override-channels --channel conda-forge "${@:2}" >/dev/null || {
        echo "error: micromamba could not get: ${*:2}" >&2
        return 1
    }
    echo "$recipe" >"$folder/.recipe"
}
