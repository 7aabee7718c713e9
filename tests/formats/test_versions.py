"""A version stands for one set of formats, and each earlier release can be upgraded to it."""

import json
import shutil

import pytest

from fixtures import containers, downloads
from tests.formats.shape import recorded, shape
from tests.support.carried_tool import PROGRAMS, own_version, release
from tests.support.sweeps import contents
from tests.support.tools import (
    EARLIER_RELEASES,
    SOURCE,
    Repo,
    Root,
    builder,
    earlier_release,
    need,
    run,
)

ADVICE = "the formats need a new version; see Releases in docs/development.md"
OLD, NEW = "cudnn=9.17.0+cuda13.0", "cudnn=9.18.1+cuda13.0"


def test_the_formats_are_those_of_this_version(tmp_path):
    assert shape(tmp_path) == recorded().read_text().splitlines(), ADVICE


def test_no_versions_formats_were_edited():
    if not (SOURCE / ".git").exists():
        pytest.skip("this is no git checkout")
    for command in (["log", "--format="], ["diff", "HEAD"]):
        edits = ["--diff-filter=MD", "--name-only", "--", recorded().parent]
        assert run(need("git"), "-C", SOURCE, *command, *edits).stdout == "", ADVICE


def test_all_parts_have_that_version():
    galaxy = SOURCE / "ansible/ansible_collections/pkgtool/fleet/galaxy.yml"
    assert f"version: {own_version()}\n" in galaxy.read_text()
    assert f"release {own_version()}." in (SOURCE / "docs/upgrading.md").read_text()
    assert builder("--version")["version"] == own_version()


def holds(now, before):
    """Later releases may add fields."""
    if isinstance(before, dict):
        return all(name in now and holds(now[name], value) for name, value in before.items())
    if isinstance(before, list):
        return len(now) == len(before) and all(map(holds, now, before))
    return now == before


def with_a_past(repo, stick, path, commit):
    """Returns the server, and what each of its generations held."""
    old = earlier_release(commit)
    repo.add(*downloads.main_set(), **old)
    builder("export", repo.path, stick.path, **old)
    stick.fingerprint = repo.fingerprint
    root = Root(path, stick, **old)
    by_hand = containers.below("lib64", downloads.toolkit_library("cudart", "13.0.2"))
    containers.write_tree(root.prefix(), {**by_hand, "include/cudnn.h": b"by hand\n"})
    seen = [contents(root)]
    for pin in (OLD, "nccl+cuda13.0", NEW):
        root("install", "--replace", "cuda=13.0", pin, **old)
        seen.append(contents(root))
    root("rollback", **old)
    if commit != "1fa30b0":
        root("tag", "stable", "1", **old)
    return root, seen


@pytest.mark.slow
@pytest.mark.parametrize("commit", EARLIER_RELEASES)
def test_an_old_server_takes_it_from_a_stick_and_keeps_its_data(repo, tmp_path, commit):
    old, stick = earlier_release(commit), Repo(tmp_path / "stick")
    root, seen = with_a_past(repo, stick, tmp_path / "root", commit)
    questions = [["list"], ["history"], ["freeze"], *([["tag"]] if commit != "1fa30b0" else [])]
    before = [root(*words, **old) for words in questions]
    (tmp_path / "server.json").write_text(json.dumps(root("profile", **old)))
    earlier_stick = shutil.copytree(stick.path, tmp_path / "earlier")

    repo.add(release(own_version(), PROGRAMS), downloads.nccl("2.29.3"))
    request = ["nccl=2.29.3", "--for", tmp_path / "server.json", "--delta", "--compact"]
    builder("export", repo.path, stick.path, *request)
    assert root("self-install", **old)["version"] == own_version()

    new = {"build": root.path / "usr/local"}
    assert (
        root("--version", **new)["version"] == own_version() != root("--version", **old)["version"]
    )
    for words, answer in zip(questions, before):
        assert holds(root(*words, **new), answer), words
    assert root("check", "--repair", **new)["problems"] == [] and contents(root) == seen[2]
    root("install", "nccl=2.29.3", **new)
    assert "old copy" in root("repo", "add", "repo0", earlier_stick, status=4, **new).stderr
    shutil.rmtree(stick.path)
    for number in (3, 2, 1, 0):
        root("rollback", number, **new)
        assert contents(root) == seen[number] and root("check", **new)["problems"] == []
