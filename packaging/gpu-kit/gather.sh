# shellcheck shell=sh
# Copies the CUDA, cuDNN and NCCL of this machine into folders that repo-builder takes as downloads.
# A "source" is a file that lists directories, each of which may have lib, lib64, include and bin.

# add_source FOLDER: a toolkit is one directory, and pip has one for each package.
add_source() {
    [ -d "$1" ] || return 0
    source_count=$((source_count + 1))
    for directory in "$1" "$1"/targets/*-linux; do
        echo "$directory"
    done >"$sources/$source_count"
    if [ "${1##*/}" = nvidia ]; then
        printf '%s\n' "$1"/* >"$sources/$source_count"
    fi
}

find_sources() {
    if [ $# = 0 ]; then
        pip=$(python3 -c 'import nvidia; print(list(nvidia.__path__)[0])' 2>/dev/null)
        set -- "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /usr/local/cuda-* "$pip" \
            "${CONDA_PREFIX:-}" /usr
    fi
    seen=:
    for folder; do
        folder=$([ -n "$folder" ] && cd "$folder" 2>/dev/null && pwd -P) || continue
        case $seen in *":$folder:"*) continue ;; esac
        seen=$seen$folder:
        add_source "$folder"
    done
}

# files_in SOURCE KIND PATTERN: KIND is lib or include. Prints each path that leads to a file.
files_in() {
    while read -r directory; do
        for place in "$directory/$2" "$directory/${2}64" "$directory/$2"/*-linux-gnu; do
            for file in "$place"/$3; do
                [ ! -f "$file" ] || echo "$file"
            done
        done
    done <"$1"
}

# copy_libraries INTO: reads paths. Each file is copied once, and its other names become links.
copy_libraries() {
    mkdir -p "$1"
    while read -r file; do
        real=$(readlink -f "$file")
        [ -e "$1/${real##*/}" ] || cp "$real" "$1/" || return 1
        [ -e "$1/${file##*/}" ] || ln -s "${real##*/}" "$1/${file##*/}"
    done
}

# The libraries that verification loads, and what nvcc links by itself.
toolkit_libraries() {
    for stem in cudart cublas cublasLt nvrtc nvrtc-builtins nvJitLink cufft curand cusolver \
        cusparse nvjpeg 'npp*'; do
        files_in "$1" lib "lib$stem.so*"
    done
}

# Sets release. The headers and nvcc come only from a toolkit of its own, never from all of /usr.
gather_toolkit() {
    header=$(files_in "$1" include cuda_runtime_api.h | head -n 1)
    code=$([ -z "$header" ] || sed -n 's/^#define  *CUDART_VERSION  *\([0-9]*\).*/\1/p' "$header")
    if [ -z "$code" ] || [ -z "$(files_in "$1" lib 'libcudart.so*')" ]; then
        return 1
    fi
    release=$((code / 1000)).$((code % 1000 / 10))
    top=$(head -n 1 "$1") into=$2/toolkit/builds/cuda-toolkit
    toolkit_libraries "$1" | copy_libraries "$into/lib64" || return 1
    echo "CUDA Version $release.0" >"$into/version.txt"
    if [ -x "$top/bin/nvcc" ] && [ -d "$top/nvvm" ] && [ ! -e "$top/include/stdio.h" ]; then
        mkdir "$into/bin"
        cp -RL "${header%/*}/." "$into/include"
        cp -RL "$top/nvvm" "$into/"
        for program in nvcc nvcc.profile cudafe++ ptxas fatbinary nvlink crt; do
            [ ! -e "$top/bin/$program" ] || cp -RL "$top/bin/$program" "$into/bin/"
        done
        rm -f "$into"/include/cudnn*.h "$into"/include/nccl*.h
    fi
}

# gather_library SOURCE FAMILY INTO
gather_library() {
    [ -n "$(files_in "$1" lib "lib$2.so.*")" ] || return 0
    { files_in "$1" lib "lib$2.so*" && files_in "$1" lib "lib$2_*.so*"; } | copy_libraries "$3/lib"
    mkdir "$3/include"
    files_in "$1" include "$2*.h" | while read -r file; do
        cp -f "$file" "$3/include/"
    done
}

# gather_inputs INTO [FOLDER...]: the first toolkit, and every cuDNN and NCCL; the solver chooses.
gather_inputs() {
    inputs=$1 sources=$1/sources source_count=0 release=
    shift
    mkdir -p "$sources"
    find_sources "$@"
    for number in $(seq "$source_count"); do
        [ -n "$release" ] || gather_toolkit "$sources/$number" "$inputs" || release=
        gather_library "$sources/$number" cudnn "$inputs/cudnn-$number"
        gather_library "$sources/$number" nccl "$inputs/nccl-$number"
    done
    [ -n "$release" ]
}
