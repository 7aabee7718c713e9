"""Imports a synthetic runfile of more than 4 GiB, beside `gzip -t` on the same payload.

It needs about 14 GB under build/, and fails past 1 GiB of memory or if TMPDIR is written to.
"""

import hashlib
import os
import shutil
import subprocess
import tarfile
import time
from pathlib import Path

from fixtures import containers, downloads

BUILD = Path(__file__).resolve().parents[2] / "build"
WORK = BUILD / "bench"
FILES, FILE_BYTES = 5, 900 << 20


class Noise:
    """Repeats beyond the window of either compressor, so that it does not shrink."""

    block = os.urandom(60 << 20)
    position = 0

    def read(self, size):
        start = self.position % len(self.block)
        self.position += size
        return self.block[start : start + size]


def write_payload(path):
    tree = containers.write_tree(WORK / "tree", downloads.toolkit_tree())
    with open(path, "wb") as output:
        with subprocess.Popen(["gzip", "-1"], stdin=subprocess.PIPE, stdout=output) as gzip:
            with tarfile.open(
                fileobj=gzip.stdin, mode="w|", bufsize=1 << 20, copybufsize=1 << 20
            ) as archive:
                archive.add(tree, ".")
                for number in range(FILES):
                    member = tarfile.TarInfo(f"./builds/libbig/share/part{number}")
                    member.size = FILE_BYTES
                    archive.addfile(member, Noise())


def write_runfile(payload, path):
    crc, size = subprocess.check_output(["cksum", payload], text=True).split()[:2]
    md5 = hashlib.md5()
    with open(payload, "rb") as source, open(path, "wb") as output:
        for chunk in iter(lambda: source.read(1 << 20), b""):
            md5.update(chunk)
        output.write(containers.makeself_header(size, crc, md5.hexdigest()))
        source.seek(0)
        shutil.copyfileobj(source, output)


def measure(*command, **environment):
    """Seconds and peak MiB. A fresh interpreter starts it, so this one's memory is not counted."""
    probe = "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
    probe += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    started = time.monotonic()
    output = subprocess.check_output(
        ["python3", "-c", probe, *command], env={**os.environ, **environment}
    )
    return time.monotonic() - started, int(output) / 1024


def main():
    shutil.rmtree(WORK, ignore_errors=True)
    (WORK / "tmp").mkdir(parents=True)
    payload, runfile = WORK / "payload.gz", WORK / "cuda.run"
    write_payload(payload)
    write_runfile(payload, runfile)
    peer, _ = measure("gzip", "-t", payload)
    payload.unlink()
    untouched = (WORK / "tmp").stat().st_mtime_ns
    command = [BUILD / "bin/repo-builder", "-q", "add", WORK / "repo", runfile]
    seconds, peak = measure(*command, TMPDIR=str(WORK / "tmp"), XDG_DATA_HOME=str(WORK / "keys"))
    print(f"runfile: {runfile.stat().st_size / 2**30:.2f} GiB")
    print(
        f"repo-builder add: {seconds:.1f} s, {seconds / peer:.2f} times gzip -t; peak {peak:.0f} MiB"
    )
    assert peak < 1024 and (WORK / "tmp").stat().st_mtime_ns == untouched
    print("nothing was written to TMPDIR")
    shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
