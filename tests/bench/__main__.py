"""Usage: ./dev bench [DIR] [scale] [large]

DIR    beside apt and tar, on a toolkit's runfile and two cuDNN archives
scale  20,000 packages, and ten times the files, packages and generations
large  a runfile of more than 4 GiB

A folder alone runs `scale` too; no argument runs only that.
"""

import os
import shutil
import sys
from pathlib import Path

from tests.bench import downloads, large_runfile, scale
from tests.bench.measure import WORK

parts = {"scale": scale.main, "large": large_runfile.main}
wanted = sys.argv[1:] + (["scale"] if not set(sys.argv[1:]) & set(parts) else [])
if any(name not in parts and not Path(name).is_dir() for name in wanted):
    sys.exit(__doc__)
if set(wanted) <= set(parts):
    print("skipped: the comparisons with apt and tar, since no folder of downloads was given")
os.environ.update(XDG_DATA_HOME=str(WORK / "keys"), CUDA_VISIBLE_DEVICES="")
print(f"{len(os.sched_getaffinity(0))} cores; medians, with a warm page cache")
for name in wanted:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    parts[name]() if name in parts else downloads.main(Path(name).resolve())
shutil.rmtree(WORK)
