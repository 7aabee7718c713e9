"""Large packages are packed with a long window. Those that a repository has keep their bytes."""

import pytest

from fixtures import downloads
from tests.support.cudnn_releases import pin, repetitive
from tests.support.tools import (
    EARLIER_RELEASES,
    Repo,
    Root,
    apt_install,
    builder,
    earlier_release,
    flip_byte,
    snapshot,
)

LARGE = repetitive(5)


def runtime(repo):
    [path] = repo.path.glob("pool/*runtime*9.5*")
    return path


@pytest.mark.parametrize("commit", EARLIER_RELEASES)
def test_an_earlier_release_installs_it_and_packed_it_larger(own_repo, repo, tmp_path, commit):
    release = earlier_release(commit)
    own_repo.add(LARGE)
    repo.add(LARGE, **release)
    assert runtime(own_repo).stat().st_size < runtime(repo).stat().st_size / 2
    root = Root(tmp_path / "root", own_repo, **release)
    root("install", pin(5), **release)
    assert root.loads() == 90500


def test_apt_installs_it(own_repo, tmp_path):
    own_repo.add(LARGE)
    source = f"deb [signed-by={own_repo.path}/key.asc] file:{own_repo.path} ./"
    apt_install(tmp_path / "apt", source, "cudnn9-runtime=9.5.0.1-1+cuda13")
    [library] = (tmp_path / "apt").rglob("libcudnn_cnn.so.9.5.0")
    assert library.stat().st_size > 3 << 20


@pytest.mark.parametrize("commit", [*EARLIER_RELEASES, None])
def test_adding_it_again_keeps_and_mends_its_bytes(repo, commit):
    repo.add(LARGE, **(earlier_release(commit) if commit else {}))
    pool = repo.pool()
    repo.add(LARGE)
    assert repo.pool() == pool
    settled = snapshot(repo.path)
    assert repo.add(LARGE)["added"] == [] and snapshot(repo.path) == settled
    flip_byte(runtime(repo))
    assert "put back" in repo.add(LARGE).stderr
    assert repo.pool() == pool
    builder("check", repo.path)


def test_a_package_from_another_repository_is_mended_alike(repo, tmp_path):
    repo.add(LARGE)
    other = Repo(tmp_path / "other")
    other.add(runtime(repo))
    flip_byte(runtime(other))
    other.add(LARGE)
    assert other.pool() == repo.pool()


def test_a_recompressed_package_keeps_its_bytes(repo, tmp_path):
    deb = downloads.deb("libdata", "1", {"usr/share/data": LARGE.data})
    repo.add(deb, "--recompress", **earlier_release("db405a4"))
    [path], pool = repo.path.glob("pool/*"), repo.pool()
    path.unlink()
    repo.add(deb, "--recompress")
    assert repo.pool() == pool
    [fresh] = Repo(tmp_path / "fresh").add(deb, "--recompress")["added"]
    assert fresh["size"] < path.stat().st_size / 2


@pytest.mark.slow
def test_the_bytes_do_not_depend_on_the_jobs(tmp_path):
    """It is longer than the window and zstd's ring of input together."""
    huge, pools = repetitive(5, 36 << 20).save(tmp_path), []
    for jobs in ("1", "3", "16"):
        repo = Repo(tmp_path / jobs)
        repo.add(huge, "--jobs", jobs)
        pools.append(repo.pool())
    assert pools[0] == pools[1] == pools[2]
