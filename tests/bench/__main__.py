"""Usage: ./dev bench [DIR] [updates OLD NEW] [trip NEW CONDA] [python LIB] [site DIR] [scale]
                   [large]

DIR      beside apt, on a toolkit's runfile and two cuDNN archives
updates  deltas, shared files and a whole toolkit; the folders OLD and NEW each hold a runfile of
         one CUDA X.Y, and NEW also a cuDNN for it
trip     the bytes and the install of seven large packages; below CONDA lie conda-forge's .conda
         files of the same versions
python   an environment beside pip and uv; LIB holds CUDA's libraries and cuDNN's, as conda's lib
site     build and apply with nothing to do; DIR is as above
scale    20,000 packages, and ten times the files, packages and generations
large    a runfile of more than 4 GiB

A folder alone runs `scale` too; no argument runs only that.
"""

import os
import shutil
import sys
from pathlib import Path

from tests.bench import downloads, first_trip, large_runfile, python, scale, site, updates
from tests.bench.measure import WORK

PARTS = {
    "scale": (scale.main, 0),
    "large": (large_runfile.main, 0),
    "updates": (updates.main, 2),
    "trip": (first_trip.main, 2),
    "python": (python.main, 1),
    "site": (site.main, 1),
}
words = sys.argv[1:] + ([] if set(sys.argv[1:]) & set(PARTS) else ["scale"])
wanted = []
while words:
    part, count = PARTS[words.pop(0)] if words[0] in PARTS else (downloads.main, 1)
    folders, words = [Path(word).resolve() for word in words[:count]], words[count:]
    if sum(folder.is_dir() for folder in folders) < count:
        sys.exit(__doc__)
    wanted.append((part, folders))
if not any(folders for _, folders in wanted):
    print("skipped: the comparisons on real downloads, since no folder was given")
os.environ.update(XDG_DATA_HOME=str(WORK / "keys"), CUDA_VISIBLE_DEVICES="", no_proxy="127.0.0.1")
print(f"{len(os.sched_getaffinity(0))} cores; medians, with a warm page cache")
for part, folders in wanted:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    part(*folders)
shutil.rmtree(WORK)
