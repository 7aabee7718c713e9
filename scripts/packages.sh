# shellcheck shell=bash
# The distribution's packages that each job needs.

declare -A apt_packages=(
    [build]="gcc libc6-dev make cmake pkg-config libarchive-dev libzstd-dev liblzma-dev
        libbz2-dev libssl-dev libjansson-dev libgpgme-dev libsolv-dev libsqlite3-dev libexpat1-dev
        libcurl4-openssl-dev libisal-dev gpg gpg-agent"
    [fixtures]="python3 zstd bzip2"
    [test]="g++ gpgv python3-pytest python3-pytest-xdist"
    [bench]="time pigz xz-utils"
    [dist]="rpm"
    [fuzz]="clang libclang-rt-dev"
    [lint]="git clang-format clang-tidy shellcheck flake8 mypy black"
)
declare -A dnf_packages=(
    [build]="gcc make cmake pkgconf-pkg-config libarchive-devel libzstd-devel xz-devel
        bzip2-devel openssl-devel jansson-devel gpgme-devel libsolv-devel sqlite-devel expat-devel
        libcurl-devel isa-l-devel gnupg2"
    [fixtures]="python3 zstd bzip2"
    [test]="gcc-c++ libasan libubsan diffutils python3-pytest python3-pytest-xdist"
    [bench]="time pigz xz apt"
    [dist]="rpm-build dpkg"
    [fuzz]="clang compiler-rt"
    [lint]="git clang-tools-extra ShellCheck python3-flake8 python3-mypy black"
)

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# install_packages JOB...
install_packages() {
    local job package missing=()
    if command -v apt-get >/dev/null; then
        for job in "$@"; do
            for package in ${apt_packages[$job]}; do
                [[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed"* ]] ||
                    missing+=("$package")
            done
        done
        [ ${#missing[@]} -gt 0 ] || return 0
        echo "Installing ${missing[*]}" >&2
        as_root apt-get update -qq
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
            "${missing[@]}" >/dev/null
    elif command -v dnf >/dev/null; then
        for job in "$@"; do
            for package in ${dnf_packages[$job]}; do
                rpm -q --whatprovides "$package" >/dev/null || missing+=("$package")
            done
        done
        [ ${#missing[@]} -gt 0 ] || return 0
        echo "Installing ${missing[*]} (on RHEL, enable CodeReady Builder and EPEL first)" >&2
        as_root dnf install -y -q "${missing[@]}"
    else
        echo "Neither apt nor dnf is here; scripts/packages.sh lists what to install." >&2
    fi
}
