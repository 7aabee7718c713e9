"""pkgtool and repo-builder beside their peers, on real downloads."""

import shutil
import subprocess

from fixtures import containers, downloads
from tests.bench.measure import (
    ROUNDS,
    WORK,
    Apt,
    Cost,
    alternate,
    cost,
    faster,
    peak,
    pkgtool,
    repo_builder,
    takes,
)
from tests.support.tools import BUILD, Repo, Root, builder, need

# Every input at once, each with the threads that its usual tool has.
DECOMPRESS = """
while [ $# -gt 0 ]; do
    { dd bs=1 skip="$2" count=0 status=none; $1 -dc; } <"$3" >/dev/null &
    shift 3
done
wait
"""


def decompression(files):
    arguments = []
    for path in files:
        with open(path, "rb") as file:
            head = file.read(1 << 20)
        starts = {"xz -T0": head.find(b"\xfd7zXZ\0"), need("pigz"): head.find(b"\x1f\x8b\x08")}
        offset, program = min(
            (offset, program) for program, offset in starts.items() if offset >= 0
        )
        arguments += [program, offset, path]
    return cost("sh", "-c", DECOMPRESS, "sh", *arguments)


def adding(files):
    repo = Repo(WORK / "repo")

    def add():
        shutil.rmtree(repo.path, ignore_errors=True)
        return repo_builder("add", repo.path, *files)

    found = alternate(min(ROUNDS, 3), ours=add, peer=lambda: decompression(files))
    takes("repo-builder add / only decompressing", found["ours"], found["peer"], 2)
    peak("repo-builder add, peak memory", found["ours"], 1024)
    repo.fingerprint = builder("key", "show", repo.path)["fingerprint"]
    return repo


def building(files):
    repo = adding(files)
    small = iter(
        downloads.deb(f"small{number}", "1", {}).save(WORK / "small") for number in range(99)
    )
    found = alternate(
        full=lambda: repo_builder("add", repo.path, next(small)),
        empty=lambda: repo_builder("add", WORK / "empty", next(small)),
    )
    takes("adding a small package / to an empty repository", found["full"], found["empty"], 1.5)
    return repo


def xz_repository(repo, packages):
    """The same packages with xz inside, in blocks that dpkg decodes on every core."""
    cache = BUILD / "bench-cache"
    cache.mkdir(exist_ok=True)
    files = [cache / f"{package['sha256']}.deb" for package in packages]
    for package, file in zip(packages, files):
        if file.exists():
            continue
        print(f"(packing {package['name']} with xz, once)", flush=True)
        parts = [("debian-binary", b"2.0\n")]
        for name, flag in (("control", "--ctrl-tarfile"), ("data", "--fsys-tarfile")):
            tar = subprocess.check_output(["dpkg-deb", flag, repo.path / package["filename"]])
            parts.append((f"{name}.tar.xz", subprocess.check_output(["xz", "-T0"], input=tar)))
        file.write_bytes(containers.ar(parts))
    made = Repo(WORK / "xz-repo")
    made.add(*files)
    return made


def fresh_install(root, *arguments):
    result = pkgtool(root, "install", *arguments)
    root("rollback")
    assert root("gc", "--keep", "0", "-y")["deleted"]  # or the store would serve the next round
    return result


def apt_names(packages):
    return [f"{package['name']}={package['version']}" for package in packages]


def apt_fresh_install(apt, *names):
    result = apt("install", *names)
    apt("purge", "--auto-remove", *(name.split("=")[0] for name in names))
    return result


def only_writing(size):
    flags = [f"count={size}", "bs=1M", "iflag=count_bytes", "oflag=direct", "conv=fsync"]
    result = cost("dd", "if=/dev/zero", f"of={WORK}/zeroes", *flags)
    (WORK / "zeroes").unlink()
    return result


def installing_cudnn(repo, root, pin, packages):
    apt, apt_xz = Apt("apt", repo), Apt("apt-xz", xz_repository(repo, packages))
    found = alternate(
        ours=lambda: fresh_install(root, pin, "--no-verify"),
        verified=lambda: fresh_install(root, pin),
        zstd=lambda: apt_fresh_install(apt, *apt_names(packages)),
        xz=lambda: apt_fresh_install(apt_xz, *apt_names(packages)),
        disk=lambda: only_writing(sum(each["unpacked_size"] for each in packages)),
    )
    faster("install cuDNN / apt, zstd", found["ours"], found["zstd"], 2)
    faster("install cuDNN / apt, xz", found["ours"], found["xz"], 5)
    floor = found["disk"].seconds
    print(f"  (only writing as many zeroes, with a sync, takes {floor:.3f} s)")
    stages = Cost(found["verified"].seconds - found["ours"].seconds, 0)
    takes("verification without a GPU / the install", stages, found["ours"], 1)
    peak("install cuDNN, peak memory", found["ours"], 100)


def installing_toolkit(repo, toolkit):
    root, apt = Root(WORK / "bare", repo), Apt("apt-toolkit", repo)
    found = alternate(
        ours=lambda: fresh_install(root, f"cuda={toolkit}", "--no-verify"),
        apt=lambda: apt_fresh_install(apt, f"cuda-toolkit-{toolkit}"),
    )
    faster("install the toolkit / apt", found["ours"], found["apt"], 2)
    peak("install the toolkit, peak memory", found["ours"], 400)


def rolling_back(repo, toolkit, pins, builds):
    tiny = Repo(WORK / "tiny-repo")
    tiny.add(
        *(downloads.cudnn(version, toolkit.split(".")[0]) for version in ("9.0.0.1", "9.0.1.1"))
    )
    root, apt = Root(WORK / "rolling", repo, tiny), Apt("apt-rolling", repo)
    root("install", f"cuda={toolkit}", "--no-verify")
    apt("install", f"cuda-toolkit-{toolkit}")

    def ours(*versions):
        for pin in versions:
            root("install", pin, "--no-verify")
        return pkgtool(root, "rollback")

    def downgrade():
        apt("install", *apt_names(builds[1]))
        return apt("install", *apt_names(builds[0]))

    found = alternate(
        ours=lambda: ours(*pins), tiny=lambda: ours("cudnn=9.0.0", "cudnn=9.0.1"), apt=downgrade
    )
    faster("rollback / apt's downgrade", found["ours"], found["apt"], 30)
    takes("rollback / that of a cuDNN of 100 kB", found["ours"], found["tiny"], 1.5)


def main(folder):
    """`folder` holds a toolkit's runfile and two cuDNN archives for it; NCCL is welcome."""
    repo = building(sorted(path for path in folder.iterdir() if path.is_file()))
    packages = builder("list", repo.path)["packages"]
    [toolkit] = [each["suits_cuda"] for each in packages if each["role"] == "toolkit"]
    cudnn = [each for each in packages if each["family"] == "cudnn" and each["role"] != "static"]
    versions = sorted({each["upstream"] for each in cudnn}, key=downloads.numbers)[-2:]
    pins = [f"cudnn={version}+cuda{toolkit}" for version in versions]
    builds = [[each for each in cudnn if each["upstream"] == version] for version in versions]
    root = Root(WORK / "root", repo)
    plan = root("install", pins[1], "-n")["installed"]
    root("install", "--no-verify", *(each["name"] for each in plan if each["family"] == "cuda"))
    installing_cudnn(repo, root, pins[1], builds[1])
    installing_toolkit(repo, toolkit)
    rolling_back(repo, toolkit, pins, builds)
