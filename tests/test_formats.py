"""What a release stored must open in every later one. Never regenerate an archive in formats/.

Each format-N holds a repository, a lock file and a root where two versions of a package were
installed over a hand-made file. Each export-N holds a split export and a server's profile.
"""

import pytest

from fixtures.containers import write_tree
from tests.tools import SOURCE, Root, builder, run


@pytest.mark.parametrize(
    "archive", sorted(SOURCE.glob("tests/formats/format-*")), ids=lambda path: path.name
)
def test_it_still_opens(archive, tmp_path):
    run("tar", "-xf", archive, "-C", tmp_path)
    root = Root(tmp_path / "root")
    header = root.prefix() / "include/example.h"
    builder("check", tmp_path / "repo")
    assert [each["version"] for each in root("list")["packages"]] == ["2.0"]
    assert root("verify", status=8).stages()["files"] == "pass"
    root("repo", "add", "stick", tmp_path / "repo")
    assert (
        root("apply", tmp_path / "first.lock")["generation"] == 3
        and header.read_text() == "version 1\n"
    )
    root("rollback")
    assert header.read_text() == "version 2\n"
    root("rollback", "0")
    assert header.read_text() == "by hand\n" and not header.is_symlink()


@pytest.mark.parametrize(
    "archive", sorted(SOURCE.glob("tests/formats/export-*")), ids=lambda path: path.name
)
def test_an_export_and_a_profile_still_open(archive, tmp_path):
    run("tar", "-xf", archive, "-C", tmp_path)
    root, export = Root(tmp_path / "root"), tmp_path / "export"
    write_tree(root.prefix(), {"version.txt": b"CUDA Version 13.0.2\n"})
    root("repo", "add", "stick", export, "--fingerprint", builder("check", export)["fingerprint"])
    root("install", "large")
    assert (root.prefix() / "share/large/noise").stat().st_size == 14000
    wanted = ["example", "large", "--for", tmp_path / "server.json"]
    assert builder("export", export, tmp_path / "next", *wanted).names("packages") == ["large"]
