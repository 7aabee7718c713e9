"""Releases of cuDNN that are mostly alike, as real ones are."""

import random

from fixtures import containers, downloads, libraries
from tests.support.exports import export, profile_of
from tests.support.tools import Root, snapshot

STEADY = random.Random(0).randbytes(100_000)


def bulk(minor):
    """Each release rewrites another 4 kB of the same 300 kB."""
    data = bytearray(random.Random(1).randbytes(300_000))
    for each in range(minor + 1):
        start = each * 9_000
        data[slice(start, start + 4_000)] = random.Random(100 + each).randbytes(4_000)
    return libraries.library("libcudnn_cnn.so.9") + data


def release(minor):
    tree = downloads.cudnn_tree(f"9.{minor}.0.1")
    tree[f"lib/libcudnn_cnn.so.9.{minor}.0"] = bulk(minor)
    tree["include/steady.h"] = STEADY
    tree["include/empty.h"] = b""
    return downloads.cudnn(f"9.{minor}.0.1", tree=tree)


def pin(minor, toolkit="13.0"):
    return f"cudnn=9.{minor}+cuda{toolkit}"


def server(path, repo, minor):
    """Has that release, and its profile beside it."""
    root = Root(path, repo)
    root("install", pin(minor), "--no-verify")
    root.profile = profile_of(root, path.with_suffix(".json"))
    return root


def deltas_for(repo, out, minor, *roots, more=()):
    """Exports deltas, and points the servers at them."""
    profiles = [word for root in roots for word in ("--for", root.profile)]
    stick = export(repo, out, pin(minor), "--delta", *profiles, *more)
    for root in roots:
        root("repo", "add", "repo0", stick.path)
    return stick


def cnn(root, toolkit="13.0"):
    return root.prefix(toolkit) / "lib64/libcudnn_cnn.so.9"


def overwrite(path, data):
    """As root's cp does through a link."""
    mode = path.stat().st_mode
    path.chmod(0o644)
    path.write_bytes(data)
    path.chmod(mode)


def repetitive(minor, size=1 << 20):
    """Like GPU code: each kernel is there again, much later, and harder packing gains on them."""
    chance = random.Random(2)
    words = [chance.randbytes(chance.randrange(3, 9)) for _ in range(2000)]
    kernels = b"".join(chance.choices(words, k=size // 5))
    tree = downloads.cudnn_tree(f"9.{minor}.0.1")
    tree[f"lib/libcudnn_cnn.so.9.{minor}.0"] = libraries.library("libcudnn_cnn.so.9") + kernels * 3
    tree["include/steady.h"] = tree["include/twin.h"] = STEADY[:5000]
    tree["include/empty.h"] = b""
    name = f"cudnn-linux-x86_64-9.{minor}.0.1_cuda13-archive"
    return downloads.Download(f"{name}.tar", containers.tar(containers.below(name, tree), ""))


def stored(root):
    return snapshot(root.prefix() / ".pkgtool/store")
