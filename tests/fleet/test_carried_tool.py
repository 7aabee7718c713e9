"""A release in a repository. This one is the test build in a release's layout."""

import random
import shutil

import pytest

from fixtures import containers, downloads, libraries
from tests.support.carried_tool import release, release_tree, with_sums
from tests.support.mirror import Site
from tests.support.tools import Root, builder, flip_byte, run, snapshot


def test_it_travels_and_is_signed(own_repo, tmp_path):
    own_repo.add(release("7.0.0"))
    carried = own_repo.path / "pkgtool/x86_64"
    signed = [
        line
        for line in (own_repo.path / "InRelease").read_text().splitlines()
        if "  pkgtool/" in line
    ]
    assert len(signed) == 4
    run(
        "sha256sum", "--check", input="".join(line[1:] + "\n" for line in signed), cwd=own_repo.path
    )
    add = ["repo", "add", "r", own_repo.path, "--fingerprint", own_repo.fingerprint]
    run(carried / "bin/pkgtool", "--root", tmp_path / "root", *add, env={"PATH": "/no-gpg"})
    builder("export", own_repo.path, tmp_path / "out", "nccl")
    assert snapshot(tmp_path / "out/pkgtool/x86_64") == snapshot(carried)
    assert (
        "cannot be split"
        in builder("export", own_repo.path, tmp_path / "x", "--split", "50k", status=2).stderr
    )
    builder("remove", own_repo.path, "pkgtool-portable")
    assert not carried.parent.exists()


@pytest.mark.parametrize(
    "harm",
    [lambda top: flip_byte(top / "bin/pkgtool"), lambda top: (top / "bin/libc.so.6").touch()],
)
def test_tampering_shows_and_is_undone(repo, harm):
    repo.add(release("7.0.0"))
    harm(repo.path / "pkgtool/x86_64")
    assert "pkgtool/x86_64/bin/" in builder("check", repo.path, status=4).stderr
    builder("sign", repo.path)
    builder("check", repo.path)


def test_self_install_from_the_repository(repo, tmp_path):
    repo.add(downloads.nccl())
    root = Root(tmp_path / "root", repo)
    assert "not self-contained" in root("self-install", status=3).stderr
    for version in ("7.0.0", "7.1.0", "7.10.0"):
        repo.add(release(version))
        assert root("self-install", "-n")["changed"] and root("self-install")["version"] == version
        assert not root("self-install")["changed"]
    link = root.path / "usr/local/bin/pkgtool"
    assert len(list((root.path / "usr/local/lib/pkgtool-releases").iterdir())) == 2
    shutil.rmtree(repo.path)
    run(link, "--root", root.path, "list")
    link.unlink()
    link.touch()
    run(
        next(root.path.glob("usr/local/lib/*/7.10*/bin/pkgtool")),
        "--root",
        root.path,
        "self-install",
        status=3,
    )


def test_self_install_from_an_unpacked_release(tmp_path):
    top = containers.write_tree(tmp_path / "top", {**release_tree("0.1.0"), "bin/planted": b""})
    (top / "bin/pkgtool").chmod(0o755)
    flip_byte(top / "share/pkgtool/VERSION")
    run(top / "bin/pkgtool", "--prefix", tmp_path / "home", "self-install", status=4)
    flip_byte(top / "share/pkgtool/VERSION")
    run(top / "bin/pkgtool", "--prefix", tmp_path / "home", "self-install")
    installed = (tmp_path / "home/bin/pkgtool").resolve()
    run(installed, "--version")
    assert list(installed.parent.iterdir()) == [installed]


def test_a_mirror_keeps_it_when_a_stick_leaves_it_out(own_repo, tmp_path):
    own_repo.add(release("7.0.0"))
    site = Site(own_repo, tmp_path)
    site.trip("nccl")
    carried = snapshot(site.mirror.path / "pkgtool")
    assert "pkgtool-portable" not in site.trip("cudnn").names("packages")
    assert carried and snapshot(site.mirror.path / "pkgtool") == carried
    shutil.rmtree(site.mirror.path / "pkgtool")
    site.trip("cudnn")
    builder("check", site.mirror.path)


def test_one_thread_reads_it_from_parts(repo, tmp_path):
    small = libraries.library("libsmall.so.1")
    tree = {**release_tree("7.0.0"), "bin/pkgtool": small, "libexec/pkgtool/gpg": small}
    tree.update({f"share/{each}": random.Random(each).randbytes(60_000) for each in range(3)})
    del tree["share/pkgtool/files.sha256"]
    repo.add(
        downloads.Download("release.tar", containers.tar(containers.below("top", with_sums(tree))))
    )
    builder("export", repo.path, tmp_path / "out", "--split", "100k")
    assert list(tmp_path.glob("out/pool/*.part002"))
    assert snapshot(tmp_path / "out/pkgtool") == snapshot(repo.path / "pkgtool")
