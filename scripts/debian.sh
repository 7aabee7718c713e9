# shellcheck shell=bash
# Debian 12's builds of libraries, for a release of which conda-forge cannot supply all.

debian_mirror=${DEBIAN_MIRROR:-http://deb.debian.org/debian}
debian_keyring=/usr/share/keyrings/debian-archive-keyring.gpg

# debian_unpack FOLDER ARCHITECTURE PACKAGE...: each goes into FOLDER/NAME-VERSION.
debian_unpack() {
    local folder=$1 home=$1/.apt package
    local apt=(apt-get -qq "-oAPT::Architecture=$2" "-oAPT::Architectures=$2" -oAPT::Sandbox::User=root
        "-oDir::Etc::SourceList=$home/list" -oDir::Etc::SourceParts=/dev/null -oDir::State::status=/dev/null
        "-oDir::State::Lists=$home/lists" "-oDir::Cache=$home/cache")
    mkdir -p "$home/lists/partial" "$home/cache/archives/partial"
    echo "deb [signed-by=$debian_keyring] $debian_mirror bookworm main" >"$home/list"
    "${apt[@]}" update
    (cd "$home" && "${apt[@]}" download "${@:3}")
    for package in "$home"/*.deb; do
        # shellcheck disable=SC2016
        dpkg-deb -x "$package" "$folder/$(dpkg-deb --show --showformat '${Package}-${Version}' "$package")"
    done
    rm -r "$home"
}

# debian_overlay PREFIX MACHINE PACKAGE...: adds their programs, libraries and headers to a conda
# environment. The packages stay in PREFIX/debian, for their licences.
debian_overlay() {
    local prefix=$1 triplet=$2-linux-gnu folder=$1/debian path name
    [ ! -d "$folder" ] || return 0
    echo "Getting the other libraries from Debian 12" >&2
    rm -rf "$folder.new"
    debian_unpack "$folder.new" "${2/aarch64/arm64}" "${@:3}"
    shopt -s nullglob
    cp -rLf "$folder.new"/*/usr/include/* "$folder.new"/*/usr/include/"$triplet"/* "$prefix/include/"
    cp -Pf "$folder.new"/*/{,usr/}lib/"$triplet"/*.so.* "$prefix/lib/"
    cp -f "$folder.new"/*/usr/bin/gpg "$prefix/bin/"
    for path in "$folder.new"/*/usr/lib/"$triplet"/*.so; do
        for name in "$prefix/lib/${path##*/}".*; do
            ln -sf "${name##*/}" "$prefix/lib/${path##*/}"
        done
    done
    for path in "$folder.new"/*/usr/lib/"$triplet"/pkgconfig/*.pc; do
        sed "s|=/usr|=$prefix|; s|/$triplet||g" "$path" >"$prefix/lib/pkgconfig/$(basename "$path")"
    done
    shopt -u nullglob
    mv "$folder.new" "$folder"
}
