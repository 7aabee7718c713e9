import hashlib
import json
import os
import random
import struct
import subprocess

import pytest

from fixtures import containers, downloads
from tests.support.cudnn_releases import bulk, cnn, deltas_for, overwrite, pin, server, stored
from tests.support.exports import CUDNN, RUNTIME, export, profile_of
from tests.support.tools import Root, builder, first_release, flip_byte, run


@pytest.fixture
def old(tmp_path, own_repo):
    return server(tmp_path / "old", own_repo, 1)


@pytest.fixture
def stick(old, own_repo, tmp_path):
    return deltas_for(own_repo, tmp_path / "stick", 2, old)


def runtime_delta(stick):
    [name] = [each["filename"] for each in stick.answer["deltas"] if "runtime" in each["name"]]
    return stick.path / name


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def test_deltas_give_what_the_packages_give(old, stick, own_repo, tmp_path):
    whole = sum(each["size"] for each in stick.answer["packages"])
    assert stick.answer.names("deltas") == CUDNN and not list(stick.path.glob("pool/*"))
    assert stick.answer["bytes"] == sum(each["size"] for each in stick.answer["deltas"])
    assert stick.answer["bytes"] < whole / 20
    assert stick.answer["bytes"] + stick.answer["saved_bytes"] == whole
    builder("check", stick.path)
    run("sha256sum", "--check", "export.sha256", cwd=stick.path)
    assert old("repo", "add", "repo0", stick.path)["carried"] == 2
    assert old("install", pin(2)).names("installed") == CUDNN
    plain = server(tmp_path / "plain", own_repo, 1)
    plain("install", pin(2))
    assert stored(old) == stored(plain) and old.loads() == 90200
    old("check")
    old("rollback")
    assert old.loads() == 90100


def test_servers_with_different_bases(old, own_repo, tmp_path):
    newer, twin = server(tmp_path / "newer", own_repo, 2), server(tmp_path / "twin", own_repo, 1)
    stick = deltas_for(own_repo, tmp_path / "stick", 3, old, newer, twin)
    assert stick.answer.names("deltas").count("cudnn9-runtime") == 2
    for root in (old, newer, twin):
        root("install", pin(3))
        assert cnn(root).read_bytes() == bulk(3)


def test_a_server_with_no_base_makes_the_package_go_whole(old, own_repo, tmp_path):
    bare = Root(tmp_path / "bare", own_repo)
    bare.profile = profile_of(bare, tmp_path / "bare.json")
    assert deltas_for(own_repo, tmp_path / "stick", 2, old, bare).answer["deltas"] == []
    for root in (old, bare):
        root("install", pin(2))


def test_the_first_release_gets_whole_packages(own_repo, tmp_path):
    root, release = Root(tmp_path / "root", own_repo), first_release()
    root("install", pin(1), **release)
    (tmp_path / "old.json").write_text(json.dumps(root("profile", **release)))
    stick = export(own_repo, tmp_path / "stick", pin(2), "--delta", "--for", tmp_path / "old.json")
    assert "cannot apply deltas" in stick.answer.stderr
    root("repo", "add", "repo0", stick.path, **release)
    root("install", pin(2), **release)
    assert root.loads() == 90200


def test_split(old, own_repo, tmp_path):
    tree = downloads.cudnn_tree("9.9.0.1")
    tree["lib/libcudnn_cnn.so.9.9.0"] = bulk(1) + random.Random(9).randbytes(250_000)
    own_repo.add(downloads.cudnn("9.9.0.1", tree=tree))
    stick = deltas_for(own_repo, tmp_path / "stick", 9, old, more=["--split", "100k"])
    parts = sorted(stick.path.glob("deltas/*.part*"))
    assert len(parts) == 3 and max(path.stat().st_size for path in stick.path.rglob("*")) < 100_000
    flip_byte(parts[1])
    assert f"{parts[1]} is damaged" in old("install", pin(9), status=4).stderr
    flip_byte(parts[1])
    old("install", pin(9))
    assert cnn(old).read_bytes() == tree["lib/libcudnn_cnn.so.9.9.0"]


@pytest.mark.slow
def test_a_file_of_several_segments(own_repo, tmp_path):
    """Bytes are put in near the start, so all that follows lies elsewhere than in the base."""
    noise = random.Random(2).randbytes(50 << 20)
    for minor, data in ((7, noise), (8, noise[:99] + bytes(1 << 20) + noise[99:])):
        tree = {**downloads.cudnn_tree(f"9.{minor}.0.1"), "include/large.h": data}
        name = f"cudnn-linux-x86_64-9.{minor}.0.1_cuda13-archive"
        archive = containers.tar(containers.below(name, tree), "")
        own_repo.add(downloads.Download(f"{name}.tar", archive))
    root = server(tmp_path / "root", own_repo, 7)
    assert deltas_for(own_repo, tmp_path / "stick", 8, root).answer["bytes"] < 100_000
    root("install", pin(8), "--no-verify")
    assert (root.prefix() / "include/large.h").read_bytes() == data


def test_over_http(old, stick, web):
    old("repo", "add", "repo0", f"{web.url}/stick")
    old("install", pin(2))
    assert cnn(old).read_bytes() == bulk(2)
    assert [line for line in web.log() if "/pool/" in line] == []


def test_from_a_copy_on_the_server(old, stick):
    old("repo", "add", "repo0", stick.path, "--copy")
    stick.path.rename(stick.path.with_name("pulled"))
    old("install", pin(2))
    assert cnn(old).read_bytes() == bulk(2)


def decay(path):
    """Leaves the size and the time as they were."""
    status = path.stat()
    overwrite(path, path.read_bytes()[:-1] + b"?")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("harm", [lambda path: overwrite(path, b"other"), decay])
def test_a_damaged_base_names_the_full_package(old, stick, own_repo, harm):
    harm(cnn(old))
    before = old.visible()
    error = old("install", pin(2), status=3)["error"]
    assert "missing or damaged" in error["message"]
    assert "pool/cudnn9-runtime_9.2.0.1" in error["hint"]
    assert old.visible() == before and old("list")["generation"] == 1
    old("repo", "add", "whole", own_repo.path, "--fingerprint", own_repo.fingerprint)
    old("install", pin(2))
    assert cnn(old).read_bytes() == bulk(2)


def remove_cudnn_alone(root):
    root("install", *RUNTIME)
    root("remove", "cudnn")


def test_a_missing_base_shows_in_a_dry_run(old, stick):
    remove_cudnn_alone(old)
    old("gc", "--keep", "1", "-y")
    assert "bring the full package" in old("install", pin(2), "-n", status=3).stderr


def test_a_base_that_only_an_older_generation_has(old, stick):
    remove_cudnn_alone(old)
    old("install", pin(2))
    assert cnn(old).read_bytes() == bulk(2)


@pytest.mark.parametrize(
    "harm",
    [
        flip_byte,
        lambda path: path.unlink(),
        lambda path: path.write_bytes(path.read_bytes()[:-9]),
        lambda path: path.write_bytes(
            struct.pack("<4Q", 0, 1 << 40, 1, 1) + path.read_bytes()[32:]
        ),
    ],
)
def test_a_damaged_delta_is_named(old, stick, harm):
    before = old.visible()
    harm(runtime_delta(stick))
    assert runtime_delta(stick).name in old("install", pin(2), status=4).stderr
    assert runtime_delta(stick).name in builder("check", stick.path, status=4).stderr
    assert old.visible() == before
    old("check")


def test_a_sound_patch_to_other_bytes_never_enters_the_store(old, stick):
    """The index of deltas is not signed, so anyone can write one."""
    frame = subprocess.check_output(["zstd", "-c"], input=bytes(len(bulk(2))))
    patch = struct.pack("<4Q", 0, 0, len(bulk(2)), len(frame)) + frame
    index, delta = stick.path / "deltas/index", runtime_delta(stick)
    [record] = [each for each in index.read_text().split("\n\n") if delta.name in each]
    wanted, data, offset, changed = sha256(bulk(2)), b"", 0, record
    for line in record.split("Patches:\n")[1].splitlines():
        made, base, size = line.split()
        piece = delta.read_bytes()[offset:][: int(size)]
        offset += int(size)
        data += patch if made == wanted else piece
        changed = changed.replace(line, f" {made} {base} {len(patch)}" if made == wanted else line)
    changed = changed.replace(f"Size: {offset}", f"Size: {len(data)}")
    index.write_text(index.read_text().replace(record, changed.replace(delta.name, sha256(data))))
    delta.with_name(sha256(data)).write_bytes(data)
    old("install", pin(2), "--no-verify", status=4)
    assert cnn(old).read_bytes() == bulk(1) and not list(old.prefix().rglob("*cnn.so.9.2.0"))


def test_repair_takes_a_delta_while_its_base_is_there(old, stick):
    old("install", pin(2))
    overwrite(cnn(old), b"other")
    old("check", "--repair")
    assert cnn(old).read_bytes() == bulk(2)
    old("gc", "--keep", "1", "-y")
    overwrite(cnn(old), b"other")
    assert "in full" in old("check", "--repair", status=5).stderr


def test_it_needs_a_profile_and_leaves_nothing_behind(old, own_repo, tmp_path):
    assert "--for PROFILE" in export(own_repo, tmp_path / "a", "--delta", status=2).answer.stderr
    (tmp_path / "tmp").mkdir()
    words = [pin(2), "--for", old.profile]
    out = export(own_repo, tmp_path / "a", *words, "--delta", env={"TMPDIR": str(tmp_path / "tmp")})
    assert out.answer["deltas"] and not list((tmp_path / "tmp").iterdir())
    export(own_repo, out.path, *words)
    assert not (out.path / "deltas").exists()
