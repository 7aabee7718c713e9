"""Runs a guide's commands, as they are written, on a scratch system."""

import os
import re
import textwrap
from pathlib import Path

from fixtures import containers, downloads, libraries
from tests.support.jail import Jail
from tests.support.tools import SOURCE

SYSTEM = (
    "bin sbin lib lib64 usr/bin usr/sbin usr/lib usr/lib64 usr/libexec usr/share etc/alternatives"
)
PREPARED = """
repo-builder -q add /media/stick/repo ~/Downloads
FPR=$(repo-builder key show /media/stick/repo)
REPO=/media/stick/repo
pkgtool -q repo add stick $REPO --fingerprint $FPR
"""


def fenced(name):
    text = (SOURCE / ("." if name == "README.md" else "docs/guides") / name).read_text()
    found = re.findall(r"^( *)```(\w+)\n(.*?)^\1```", text, re.M | re.S)
    return [(kind, textwrap.dedent(block)) for _, kind, block in found]


def blocks(name, kind):
    return [block for each, block in fenced(name) if each == kind]


def commands(name):
    """Each `sh` block whole, and from each `console` block what follows a prompt."""
    found = []
    for kind, block in fenced(name):
        if kind in ("sh", "console"):
            found += [block] if kind == "sh" else re.findall(r"^\$ ((?:.*\\\n)*.*)", block, re.M)
    return found


class System:
    """It has the fixtures in ~/Downloads, the tools in /opt/tools/bin, and the driver's double."""

    def __init__(self, path, tools, mounts=None):
        system = {f"/{name}": f"/{name}" for name in SYSTEM.split() if Path("/", name).is_dir()}
        self.jail = Jail(path, {**system, "/opt/tools": tools, **(mounts or {})})
        self.path = containers.write_tree(
            path,
            {
                "etc/passwd": b"root:x:0:0::/root:/bin/sh\n",
                "opt/driver/libcuda.so.1": libraries.driver(),
                "media/stick/.keep": b"",
                "var/tmp/.keep": b"",
            },
        )
        for download in [*downloads.main_set(), downloads.toolkit("12.8.1", "")]:
            download.save(path / "root/Downloads")

    def run(self, *lines, **options):
        kept = [f"{name}={os.environ[name]}" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")]
        environment = [
            "HOME=/root",
            "PATH=/usr/local/bin:/opt/tools/bin:/usr/bin:/bin",
            "LD_LIBRARY_PATH=/opt/driver",
            "LC_ALL=C.UTF-8",
        ]
        script = "\n".join(["cd", *lines])
        return self.jail("env", "-i", *kept, *environment, "bash", "-exc", script, **options)
