#!/usr/bin/env bash
# The main job, under a scratch root. Usage: demo.sh [FOLDER-OF-DOWNLOADS]
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/.." && pwd)
work=$source_dir/build/demo
downloads=${1:+$(realpath -e "$1")}
rm -rf "$work"
mkdir -p "$work"
cd "$work"
export PATH=$source_dir/build/bin:$PATH XDG_DATA_HOME=$work/keys

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

if [ -z "$downloads" ]; then
    echo "The fixtures are tiny stand-ins for NVIDIA's files, so any GPU is hidden from them."
    export CUDA_VISIBLE_DEVICES=
    downloads=downloads
    PYTHONPATH=$source_dir /usr/bin/python3 -m fixtures "$downloads"
fi

show repo-builder add repo "$downloads"
show pkgtool --root root repo add demo repo --fingerprint "$(repo-builder key show repo)"

# The two newest cuDNN versions for the newest toolkit that has any; without cuDNN, a toolkit.
mapfile -t pins < <(repo-builder list repo --json | /usr/bin/python3 -c '
import json, sys
packages = [each for each in json.load(sys.stdin)["packages"] if each["suits_cuda"]]
def ordered(versions):
    return sorted(set(versions), key=lambda text: [int(part) for part in text.split(".")])
toolkits = ordered(each["suits_cuda"] for each in packages if each["role"] == "toolkit")
pins = ["cuda=" + toolkit for toolkit in toolkits[-1:]]
for toolkit in toolkits:
    versions = ordered(each["upstream"] for each in packages
                       if (each["family"], each["role"]) == ("cudnn", "runtime")
                       and (toolkit + ".").startswith(each["suits_cuda"] + "."))
    pins = ["cudnn=%s+cuda%s" % (version, toolkit) for version in versions[-2:]] or pins
sys.stdout.writelines(pin + "\n" for pin in pins)')
if [ ${#pins[@]} = 0 ]; then
    echo "error: to install anything, the demo needs a CUDA toolkit among the downloads" >&2
    exit 1
fi

for pin in "${pins[@]}"; do
    show pkgtool --root root install "$pin"
done
show pkgtool --root root verify || [ $? = 8 ] # 8: nothing failed, but no GPU was tested
show pkgtool --root root rollback
show pkgtool --root root history
printf '\nEverything is under %s; nothing else on this machine was changed.\n' "$work"
