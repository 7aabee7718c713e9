"""A command is killed at, or fails, its changes to the disk in turn.

Only every few are tried, unless PKGTOOL_SWEEP_STRIDE is 1.
"""

import errno
import itertools
import os
import shutil

import pytest

from fixtures import downloads
from tests.e2e.test_foreign import foreign_toolkit
from tests.tools import BUILD, SANITIZED, Root, builder, run

STRIDE = int(os.environ.get("PKGTOOL_SWEEP_STRIDE", 17 if SANITIZED else 3))


def contents(root):
    """What an application can read through the public names."""
    names = [*root.prefix().glob("lib64/*"), *root.prefix().glob("include/*")]
    return {path.name: path.read_bytes() for path in names if path.is_file()}


def interruptions(original, scratch, command, number):
    """Runs `command` on fresh copies of `original`, striking later each time."""
    mark = scratch.parent / "struck"
    for point in itertools.count(1, STRIDE):
        shutil.rmtree(scratch, ignore_errors=True)
        run("cp", "-a", original, scratch)
        fault = {
            "LD_PRELOAD": str(BUILD / "tests/libfaults.so"),
            "FAULT_AT": str(point),
            "FAULT_ERRNO": str(number),
        }
        result = run(*command, env={**fault, "FAULT_MARK": str(mark)}, status=None)
        if not mark.exists():
            assert result.returncode == 0 and point > 10
            print(f"{point - 1} points")
            return
        mark.unlink()
        assert result.returncode in ([0, 1] if number else [-9]), result.stderr
        yield point, result.returncode


@pytest.mark.parametrize("number", [0, errno.ENOSPC], ids=["killed", "disk full"])
@pytest.mark.parametrize(
    "command",
    [["install", "cudnn=9.18+cuda13.0", "--no-verify"], ["rollback"]],
    ids=["install", "rollback"],
)
def test_a_toolkit_is_wholly_old_or_wholly_new(root, tmp_path, command, number):
    foreign_toolkit(root, hand_copied="9.20.0")
    if command == ["rollback"]:
        root("install", "cudnn=9.17+cuda13.0")
    finished = Root(tmp_path / "finished")
    run("cp", "-a", root.path, finished.path)
    finished(*command)
    copy = Root(tmp_path / "copy")
    for point, status in interruptions(
        root.path, copy.path, [BUILD / "bin/pkgtool", "--root", copy.path, *command], number
    ):
        assert contents(copy) in (contents(root), contents(finished)), point
        if status == 0:
            assert copy.visible() == finished.visible(), point
        copy("remove", "nccl")
        assert copy.visible() in (root.visible(), finished.visible()), point
        assert (
            copy("list")["packages"]
            == (root if copy.visible() == root.visible() else finished)("list")["packages"]
        )


@pytest.mark.parametrize("number", [0, errno.EIO], ids=["killed", "I/O error"])
def test_a_repository_is_wholly_old_or_wholly_new(root, own_repo, tmp_path, number):
    original = own_repo.copy(tmp_path / "original")
    count = len(builder("list", own_repo.path)["packages"])
    command = ["add", own_repo.path, downloads.nccl("2.29.3").save(tmp_path)]
    for point, _ in interruptions(
        original.path, own_repo.path, [BUILD / "bin/repo-builder", *command], number
    ):
        assert len(root("list", "--available")["packages"]) in (count, count + 2), point
        assert builder(*command)["serial"] == 2
        builder("check", own_repo.path)
