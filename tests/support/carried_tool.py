"""The test build in a release's layout, for a repository to carry."""

import hashlib
from pathlib import Path

from fixtures import containers, downloads
from tests.support.tools import BUILD, need, tool


PROGRAMS = ("pkgtool", "pkgtool-probe", "repo-builder")


def release_tree(version, programs=("pkgtool",)):
    tree = {
        **{f"bin/{name}": (BUILD / "bin" / name).read_bytes() for name in programs},
        "libexec/pkgtool/gpg": Path(need("gpg")).read_bytes(),
        "share/pkgtool/VERSION": version.encode(),
    }
    return with_sums(tree)


def with_sums(tree):
    sums = "".join(f"{hashlib.sha256(data).hexdigest()}  {name}\n" for name, data in tree.items())
    return {**tree, "share/pkgtool/files.sha256": sums.encode()}


def release(version, programs=("pkgtool",)):
    return downloads.Download(
        "release.tar", containers.tar(containers.below("top", release_tree(version, programs)))
    )


def own_version():
    return tool("pkgtool", "--version")["version"]


def unpacked_release(folder):
    """With every program, so that its repo-builder carries it on a trip."""
    for path in containers.write_tree(folder, release_tree(own_version(), PROGRAMS)).rglob("*"):
        path.chmod(0o755)
    return folder
