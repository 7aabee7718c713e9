"""Everything that tells one release's formats from another's, as sorted lines.

Usage: python3 -m tests.formats.shape     writes tests/formats/shapes/VERSION.txt
"""

import os
import re
import sqlite3
import tempfile
from pathlib import Path

from fixtures import containers
from tests.support.carried_tool import own_version
from tests.support.sites import small_site
from tests.support.tools import SOURCE, Root

# What no small example shows in full is read from the source.
NAMED_IN_SOURCE = {
    "field": r'FIELD_PREFIX\s+"([\w-]+)"',
    "number": r"\b(\w*FORMAT\w* = \d+|PACKING_\w+ = \d+)",
    "header": r'"(pkgtool-(?:lock|site|files) ?\d?)',
    "profile": r'#define PROFILE_\w+ "(\w+)"',
    "own file": r'OWN_FILE "([\w-]+)"',
}


def named_in_source():
    folders = ("common", "db", "pkgtool", "repo-builder", "solver")
    text = "".join(path.read_text() for name in folders for path in (SOURCE / name).rglob("*.[ch]"))
    for kind, pattern in NAMED_IN_SOURCE.items():
        yield from (f"{kind}: {name.strip()}" for name in re.findall(pattern, text))
    layout = (SOURCE / "common/package/repository_layout.h").read_text()
    yield from (f"layout: {name}" for name in re.findall(r'^#define \w+ .*?"(.*?)"', layout, re.M))


def written_by_the_tools(folder):
    site, root = small_site(folder / "site"), Root(folder / "root")
    containers.write_tree(site.path, {"model/weights": b"1"})
    site.write(a={"pins": ["cuda=13.0", "cudnn"], "files": {"model": "model"}}, mirror=True)
    site.build("--compact", "--note", "a note")
    site.apply(root, "a", "--no-verify")
    for name in ("Release", "Packages", "Artifacts", "Trips", "deltas/index"):
        text = (site.stick / name).read_text()
        yield from (f"{name}: {field}" for field in re.findall(r"^([\w-]+):", text, re.M))
    settings = (root.path / "etc/pkgtool/repos/site.conf").read_text()
    yield from (f"site.conf: {field}" for field in re.findall(r"^([\w-]+):", settings, re.M))
    for words in map(str.split, site.lock.read_text().splitlines()):
        if words and words[0] != "#":
            yield f"lock: {words[0]} with {len(words) - 1}"
    for line in next(site.stick.glob("lists/*")).read_text().splitlines()[1:]:
        yield f"file list: {len(line.split(chr(9)))} columns"
    database = sqlite3.connect(root.path / "var/lib/pkgtool/state.db")
    for (table,) in database.execute(
        "SELECT name FROM sqlite_master WHERE type = 'table'"
    ).fetchall():
        columns = database.execute("SELECT name FROM pragma_table_info(?)", [table])
        yield f"table {table}: {' '.join(name for (name,) in columns)}"
    database.close()


def shape(folder):
    return sorted({*named_in_source(), *written_by_the_tools(folder)})


def recorded():
    return SOURCE / f"tests/formats/shapes/{own_version()}.txt"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["XDG_DATA_HOME"] = f"{scratch}/keys"
        lines = shape(Path(scratch))
    with open(recorded(), "x") as file:  # a version's formats never change
        file.write("".join(f"{line}\n" for line in lines))
