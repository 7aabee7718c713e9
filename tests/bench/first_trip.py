"""The bytes of a first trip and the time of its install, beside conda's packages and apt."""

import shutil

from tests.bench import conda, slow_medium
from tests.bench.downloads import (
    adding,
    apt_fresh_install,
    apt_names,
    fresh_install,
    only_writing,
)
from tests.bench.measure import (
    WORK,
    Apt,
    alternate,
    faster,
    peak,
    repo_builder,
    share,
    takes,
)
from tests.bench.updates import SLOW_BYTES_PER_SECOND, afresh
from tests.support.tools import Root, builder, need

# By their names at conda-forge, and the start of ours.
SEVEN = {
    "libcudnn": "cudnn9-runtime",
    "libcublas": "libcublas-",
    "libcusparse": "libcusparse-",
    "libcusolver": "libcusolver-",
    "libcufft": "libcufft-",
    "libnpp": "libnpp-",
    "nsight-compute": "nsight-compute-",
}
NEEDED = {
    "cuda-cudart_linux-64": "cuda-cudart-",
    "cuda-nvrtc": "cuda-nvrtc-",
    "libnvjitlink": "libnvjitlink-",
}


def find_packages(repo, conda_folder, wanted):
    """Ours, and conda's of the same versions."""
    packages, ours, theirs = builder("list", repo.path)["packages"], [], []
    for name, start in wanted.items():
        [package] = [each for each in packages if each["name"].startswith(start)]
        ours.append(package)
        theirs.append(
            next(conda_folder.rglob(f"{name}-{package['version'].split('-')[0]}-*.conda"))
        )
    return ours, theirs


def packing(repo, ours, conda_bytes):
    share("the seven as add makes them / conda's", sum(x["size"] for x in ours), conda_bytes, 115)
    first, again = (
        repo_builder("export", repo.path, afresh(WORK / "compact"), *apt_names(ours), "--compact")
        for _ in range(2)
    )
    plain = repo_builder("export", repo.path, WORK / "plain", *apt_names(ours))
    afresh(WORK / "plain")
    carried = builder("export", repo.path, WORK / "compact", *apt_names(ours), "--compact")
    names = {each["name"] for each in ours}
    sizes = [each["size"] for each in carried["deltas"] if each["name"] in names]
    assert len(sizes) == len(SEVEN)
    index_bytes = (WORK / "compact/deltas/index").stat().st_size
    share("the seven with --compact / conda's", sum(sizes) + index_bytes, conda_bytes, 100)
    print(f"  (packing them took {first.seconds:.0f} s and {first.mebibytes:.0f} MiB)")
    takes("a later export --compact / a plain export", again, plain, 2)


def installing(repo, ours, theirs):
    root, channel = Root(WORK / "root", repo), conda.channel_of(theirs)
    names = apt_names(ours)
    assert sorted(apt_names(root("install", *names, "-n")["installed"])) == sorted(names)

    def install(place, *flags):
        root("repo", "add", "repo0", place)
        return fresh_install(root, *names, "--no-verify", *flags)

    def create(place):
        afresh(WORK / "mamba")
        return conda.create_environment(place, "environment", [*SEVEN, *NEEDED], syncs=True)

    found = alternate(
        ours=lambda: install(repo.path),
        compact=lambda: install(WORK / "compact"),
        conda=lambda: create(channel),
        disk=lambda: only_writing(sum(each["unpacked_size"] for each in ours)),
    )
    faster("first install / micromamba and a sync", found["ours"], found["conda"], 2.5)
    print(f"  (only writing as many zeroes, with a sync, takes {found['disk'].seconds:.3f} s)")
    faster("the same from the compact export", found["compact"], found["conda"], 1)
    for name, place in (("first install", repo.path), ("compact", WORK / "compact")):
        peak(f"{name}, peak memory with 16 jobs", install(place, "--jobs", "16"), 400)
    with slow_medium.serving(WORK, SLOW_BYTES_PER_SECOND) as url:
        apt = Apt("apt", repo, f"{url}/repo")
        found = alternate(
            1,  # the medium sets the pace, so rounds hardly differ
            ours=lambda: install(f"{url}/repo"),
            conda=lambda: create(f"{url}/{channel.name}"),
            apt=lambda: apt_fresh_install(apt, *names),
        )
    faster("first install / micromamba, both at 40 MB/s", found["ours"], found["conda"], 1)
    faster("first install / apt, both at 40 MB/s", found["ours"], found["apt"], 1)


def main(folder, conda_folder):
    """`folder` holds a whole toolkit's runfile and a cuDNN for it."""
    if not shutil.which("micromamba"):
        print("skipped: the first trip, since micromamba is not installed")
        return
    need("apt-get")
    repo = adding(sorted(path for path in folder.iterdir() if path.is_file()))
    ours, theirs = find_packages(repo, conda_folder, SEVEN)
    packing(repo, ours, sum(path.stat().st_size for path in theirs))
    installing(repo, *find_packages(repo, conda_folder, {**SEVEN, **NEEDED}))
