"""A folder of files as a conda package in a local channel, for micromamba to install."""

import hashlib
import json
import shutil
import zipfile

from fixtures import containers
from tests.bench.measure import WORK, cost
from tests.support.tools import run

RECORD = {"name": "peer", "version": "1", "build": "0", "build_number": 0, "depends": []}


def write_channel(folder):
    channel, stem = WORK / "channel/linux-64", "peer-1-0"
    paths = [
        {"_path": str(path.relative_to(folder)), "path_type": "softlink", "size_in_bytes": 0}
        if path.is_symlink()
        else {
            "_path": str(path.relative_to(folder)),
            "path_type": "hardlink",
            "size_in_bytes": path.stat().st_size,
            "sha256": hashlib.sha256(path.read_bytes()).hexdigest(),
        }
        for path in folder.rglob("*")
        if not path.is_dir()
    ]
    described = {
        "info/index.json": json.dumps(RECORD).encode(),
        "info/paths.json": json.dumps({"paths": paths, "paths_version": 1}).encode(),
    }
    containers.write_tree(channel.parent, {"noarch/repodata.json": b"{}", "linux-64/.keep": b""})
    with zipfile.ZipFile(channel / f"{stem}.conda", "w") as package:
        package.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        package.writestr(f"info-{stem}.tar.zst", containers.tar(described, "zst"))
        run("tar", "--zstd", "-cf", WORK / "pkg", "-C", folder, ".")
        package.write(WORK / "pkg", f"pkg-{stem}.tar.zst")
    data = (channel / f"{stem}.conda").read_bytes()
    record = {**RECORD, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    (channel / "repodata.json").write_text(
        json.dumps({"packages.conda": {f"{stem}.conda": record}})
    )
    return channel.parent


def channel_of(packages):
    """Links .conda files into a channel, without their dependencies."""
    channel, records = WORK / "conda-forge/linux-64", {}
    containers.write_tree(channel.parent, {"noarch/repodata.json": b"{}", "linux-64/.keep": b""})
    for path in packages:
        name, version, build = path.stem.rsplit("-", 2)
        (channel / path.name).symlink_to(path)
        described = {"name": name, "version": version, "build": build, "subdir": "linux-64"}
        checks = {"size": path.stat().st_size, "sha256": run("sha256sum", path).stdout[:64]}
        records[path.name] = {**RECORD, **described, **checks}
    (channel / "repodata.json").write_text(json.dumps({"packages.conda": records}))
    return channel.parent


def create_environment(channel, name, packages=("peer",), syncs=False):
    shutil.rmtree(WORK / name, ignore_errors=True)
    places = ["--root-prefix", WORK / "mamba", "--prefix", WORK / name]
    sources = ["--no-rc", "--override-channels", "--channel", channel]
    sources += [] if str(channel).startswith("http") else ["--offline"]
    home = {"HOME": str(WORK)}  # it notes each environment there
    then_sync = ["sh", "-c", '"$@" && sync', "sh"] if syncs else []
    result = cost(*then_sync, "micromamba", "create", "-yq", *places, *sources, *packages, env=home)
    assert list((WORK / name).rglob("libcudnn.so.*"))
    return result
