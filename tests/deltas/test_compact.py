"""export --compact, and what servers, mirrors and sites do with such packages."""

import json
import shutil
import subprocess

import pytest

from fixtures import downloads
from tests.support.cudnn_releases import cnn, pin, repetitive, server, stored
from tests.support.exports import export, profile_of
from tests.support.mirror import Site
from tests.support.sites import small_site
from tests.support.sweeps import STRIKES, interruptions
from tests.support.tools import (
    BUILD,
    EARLIER_RELEASES,
    Root,
    builder,
    earlier_release,
    flip_byte,
    run,
    snapshot,
)

RUNTIME = "cudnn9-runtime"
LARGE = repetitive(5, 400_000)


@pytest.fixture(scope="module")
def main_repo(releases_repo, tmp_path_factory):
    made = releases_repo.copy(tmp_path_factory.mktemp("compact") / "repo")
    made.add(LARGE)
    return made


@pytest.fixture
def stick(own_repo, tmp_path):
    return export(own_repo, tmp_path / "stick", pin(5), "--compact")


def runtime_file(stick):
    [name] = [each["filename"] for each in stick.answer["deltas"] if each["name"] == RUNTIME]
    return name


def kept(repo):
    return {path: path.stat().st_ino for path in repo.path.glob(".compact/*/deltas/*")}


def test_it_is_smaller_and_gives_the_same_files(stick, own_repo, tmp_path):
    plain = export(own_repo, tmp_path / "plain", pin(5))
    assert stick.answer["bytes"] + stick.answer["saved_bytes"] == plain.answer["bytes"]
    assert stick.answer["bytes"] < 0.98 * plain.answer["bytes"]
    assert all(each["compact"] for each in stick.answer["deltas"])
    assert builder("list", stick.path).names("packages") == plain.answer.names("packages")
    assert builder("check", stick.path)["unlisted"] == builder("check", own_repo.path)["unlisted"]
    run("sha256sum", "--check", "export.sha256", cwd=stick.path)
    roots = [Root(tmp_path / name, each) for name, each in (("a", stick), ("b", plain))]
    for root in roots:
        root("install", pin(5))
    assert stored(roots[0]) == stored(roots[1]) and roots[0].loads() == 90500
    cnn(roots[0]).resolve().unlink()
    shutil.rmtree(roots[0].prefix() / ".pkgtool/store")
    roots[0]("check", "--repair")
    assert stored(roots[0]) == stored(roots[1])


def test_it_is_packed_once_and_goes_with_its_package(stick, own_repo, tmp_path):
    first = kept(own_repo)
    again = export(own_repo, tmp_path / "again", pin(5), "--compact")
    assert kept(own_repo) == first and snapshot(again.path) == snapshot(stick.path)
    builder("remove", own_repo.path, pin(2))
    assert kept(own_repo) == first
    builder("remove", own_repo.path, pin(5))
    assert not list(own_repo.path.glob(f".compact/*/{runtime_file(stick)}"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["deltas/*", "*.record"])
def test_a_damaged_one_is_packed_again(stick, own_repo, tmp_path, name):
    for path in own_repo.path.glob(f".compact/*/{name}"):
        flip_byte(path, -5)
    again = export(own_repo, tmp_path / "again", pin(5), "--compact")
    assert snapshot(again.path) == snapshot(stick.path)


def test_two_at_once_and_a_dry_run(own_repo, tmp_path):
    before = snapshot(own_repo.path)
    foretold = export(own_repo, tmp_path / "a", pin(5), "--compact", "-n").answer["bytes"]
    assert snapshot(own_repo.path) == before
    words = [BUILD / "bin/repo-builder", "--json", "export", "--compact", own_repo.path]
    runs = [subprocess.Popen([*words, tmp_path / x, pin(5)], stdout=subprocess.PIPE) for x in "ab"]
    assert [json.loads(each.communicate()[0])["bytes"] for each in runs] == [foretold] * 2
    assert snapshot(tmp_path / "a") == snapshot(tmp_path / "b")


def test_a_source_that_cannot_keep_it_says_so(stick, own_repo, tmp_path):
    plain = export(own_repo, tmp_path / "plain", pin(5))
    before = snapshot(plain.path)
    again = export(plain, tmp_path / "again", "--compact")
    assert "packs them again" in again.answer.stderr and snapshot(plain.path) == before
    assert again.answer["bytes"] == stick.answer["bytes"]


@pytest.mark.parametrize("position", [0, 6, None, "cut"])
def test_damage_on_the_stick_is_named_and_changes_nothing(stick, tmp_path, position):
    path, root = stick.path / runtime_file(stick), Root(tmp_path / "root", stick)
    if position == "cut":
        path.write_bytes(path.read_bytes()[:9000])
    else:
        flip_byte(path, position)
    assert path.name in root("install", pin(5), status=4)["error"]["message"]
    assert root("list")["packages"] == []
    builder("check", stick.path, status=4)


def test_split_and_over_http(own_repo, tmp_path, web):
    stick = export(own_repo, tmp_path / "stick", pin(5), "--compact", "--split", "100k")
    assert list(stick.path.glob("deltas/*.part002"))
    root = Root(tmp_path / "root")
    root("repo", "add", "web", f"{web.url}/stick", "--fingerprint", stick.fingerprint)
    root("install", pin(5))
    assert root.loads() == 90500


@pytest.mark.parametrize("flags", [[], ["--compact"]])
def test_one_job_reads_parts(own_repo, tmp_path, flags):
    stick = export(own_repo, tmp_path / "stick", pin(5), "--split", "100k", *flags)
    root = Root(tmp_path / "root", stick)
    root("install", pin(5), "--jobs", "1")
    assert root.loads() == 90500


@pytest.mark.slow
def test_with_delta_each_package_takes_its_own_form(own_repo, tmp_path):
    root = server(tmp_path / "root", own_repo, 1)
    pins = [pin(2), pin(5, "13.1")]
    stick = export(
        own_repo, tmp_path / "stick", *pins, "--delta", "--compact", "--for", root.profile
    )
    forms = {
        each["version"][:3]: each["compact"]
        for each in stick.answer["deltas"]
        if each["name"] == RUNTIME
    }
    assert forms == {"9.2": False, "9.5": True}
    root("repo", "add", "repo0", stick.path)
    root("install", *pins)


@pytest.mark.slow
@pytest.mark.parametrize("commit", EARLIER_RELEASES)
def test_an_earlier_release_gets_whole_packages(stick, own_repo, tmp_path, commit):
    release, profile = earlier_release(commit), tmp_path / "old.json"
    root = Root(tmp_path / "root", stick, **release)
    root("install", pin(5), status=3, **release)
    profile.write_text(json.dumps(root("profile", **release)))
    site = Site(own_repo, tmp_path)
    site.merge(stick)
    whole = site.stick(pin(5), "--compact", "--for", profile)
    assert "cannot read compact packages" in whole.answer.stderr and whole.answer["deltas"] == []
    site.merge(whole)
    root("repo", "add", "repo0", site.mirror.path, **release)
    root("install", pin(5), **release)


def test_a_mirror_serves_it_and_hands_it_on(stick, own_repo, tmp_path):
    site = Site(own_repo, tmp_path)
    assert RUNTIME in site.merge(stick).names("added")
    before = snapshot(site.mirror.path)
    builder("merge", site.mirror.path, stick.path, status=1, **earlier_release("db405a4"))
    assert site.merge(stick)["added"] == [] and snapshot(site.mirror.path) == before
    assert site.trip(pin(5), "--compact")["bytes"] == 0
    root = Root(tmp_path / "root", site.mirror)
    profile = profile_of(root, tmp_path / "new.json")
    onward = export(site.mirror, tmp_path / "onward", pin(5), "--for", profile)
    for each in (root, Root(tmp_path / "far", onward)):
        each("install", pin(5))
    (site.mirror.path / "export.sha256").unlink()
    assert "is a mirror" in export(own_repo, site.mirror.path, status=2).answer.stderr


@pytest.mark.slow
def test_a_mirror_rebuilds_a_delta_from_it(own_repo, tmp_path):
    site = Site(own_repo, tmp_path)
    own_repo.add(repetitive(7, 400_000))
    site.trip(pin(5), "--compact")
    old = server(tmp_path / "old", site.mirror, 5)
    merged = site.merge(site.stick(pin(7), "--delta", "--for", old.profile))
    assert [label for label in merged["rebuilt"] if RUNTIME in label]
    new = Root(tmp_path / "new", site.mirror)
    new("install", pin(7))
    assert cnn(new).read_bytes() == cnn(old).read_bytes()


def test_a_servers_copy_keeps_it_across_sticks(stick, own_repo, tmp_path):
    root = Root(tmp_path / "root")
    root("repo", "add", "site", stick.path, "--fingerprint", stick.fingerprint, "--copy")
    export(own_repo, stick.path, pin(2))
    root("repo", "add", "site", stick.path, "--copy")
    shutil.rmtree(stick.path)
    root("install", pin(5))
    assert root.loads() == 90500


@pytest.fixture
def site(tmp_path):
    made = small_site(tmp_path / "site")
    made.download(LARGE)
    return made


def test_a_trip_is_made_again_under_its_number(site, tmp_path):
    site.write(a={"pins": ["cuda=13.0", pin(5)]}, mirror=True)
    assert "counted whole" in site.build("--compact", "-n").stderr
    plain = site.build()
    foretold, compact = site.build("--compact", "-n"), site.build("--compact")
    assert compact["trip"]["number"] == 1 and foretold["bytes"] == compact["bytes"] < plain["bytes"]
    assert "--resend" not in compact.stderr and not site.build("--compact")["changed"]
    next(site.path.glob("*/.build-state")).unlink()
    assert not site.build("--compact")["changed"]
    named = {each["name"] for each in builder("check", site.stick)["trip"]["files"]}
    assert named == set(compact["files"]) and not list(site.stick.glob(f"pool/{RUNTIME}*"))
    assert RUNTIME in (site.stick / "sbom.cdx.json").read_text()
    node = Root(tmp_path / "node")
    site.apply(node, "a")
    site.assert_matched_by(node, "a")
    with open(site.stick / "deltas/index", "a") as file:
        file.write("Format: 9\nPayload: x\n")
    assert "deltas/index has been changed" in builder("check", site.stick, status=4).stderr
    assert set(site.build()["files"]) == set(plain["files"])
    builder("check", site.stick)


@pytest.mark.slow
@pytest.mark.parametrize("is_lost", [False, True])
def test_a_mirror_counts_a_compact_trip(site, tmp_path, is_lost):
    merge = ["merge", tmp_path / "mirror", site.stick]
    site.write(a={"pins": ["cuda=13.0", pin(5)]}, mirror=True).build("--compact")
    merge += ["--fingerprint", site.fingerprint]
    assert is_lost or "missing_trips" not in builder(*merge)
    site.download(downloads.nccl())
    second = site.write(a={"pins": ["cuda=13.0", pin(5), "nccl"]}, mirror=True).build()
    assert not [name for name in second["files"] if RUNTIME in name]
    if is_lost:
        assert builder(*merge, status=8)["missing_trips"] == [1]
        site.build("--resend", "1", "--compact")
    builder(*merge)
    builder("check", tmp_path / "mirror")
    node = Root(tmp_path / "node")
    site.apply(node, "a", source=tmp_path / "mirror")
    site.assert_matched_by(node, "a")


@pytest.mark.sweep
@pytest.mark.parametrize("strike", STRIKES)
def test_an_interrupted_packing_is_finished_by_the_next(stick, main_repo, tmp_path, strike):
    top, expected = tmp_path / "copy", snapshot(stick.path)
    words = ["export", top, tmp_path / "out", pin(5), "--compact"]
    for _ in interruptions(
        main_repo.path, top, [BUILD / "bin/repo-builder", *words], STRIKES[strike]
    ):
        builder(*words)
        assert snapshot(tmp_path / "out") == expected
        assert not list(top.glob(".compact/.new-*"))
        shutil.rmtree(tmp_path / "out")


@pytest.mark.sweep
def test_an_interrupted_merge_is_finished_by_the_next(stick, own_repo, tmp_path):
    site, top = Site(own_repo, tmp_path / "site"), tmp_path / "copy"
    site.folder.mkdir()
    site.trip(pin(1))
    words = ["merge", top, stick.path]
    for _ in interruptions(
        site.mirror.path, top, [BUILD / "bin/repo-builder", *words], STRIKES["killed"]
    ):
        builder(*words)
        assert builder("list", top).names("packages").count(RUNTIME) == 2
        assert (top / ".lock/held").read_text() == "mirror\n" and not (top / ".staging").exists()
        builder("check", top)
