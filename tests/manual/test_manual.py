"""The manual, the man pages and completion, against the programs."""

import os
import pty
import re
import select

import pytest

from tests.support.tools import BUILD, SOURCE, need, run, tool

PROGRAMS = ["pkgtool", "repo-builder"]
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").rglob("*.md"))]


def test_the_messages_in_the_troubleshooting_guide_exist():
    folders = ("common", "pkgtool", "repo-builder", "solver")
    source = "".join(
        path.read_text() for name in folders for path in (SOURCE / name).rglob("*.[ch]")
    )
    source = re.sub(r'"\s+"', "", source)
    cells = re.findall(
        r"^\| (`.*?) \|", (SOURCE / "docs/guides/troubleshooting.md").read_text(), re.M
    )
    pieces = [
        piece
        for cell in cells
        for text in re.findall("`(.*?)`", cell)
        for piece in text.split(" … ")
    ]
    assert len(pieces) > 20 and [piece for piece in pieces if piece not in source] == []


def pages_with(pattern):
    return [page.name for page in PAGES if re.search(pattern, page.read_text(), re.M)]


def test_one_page_speaks_of_earlier_releases():
    older = r"(first|earlier|older) (release|pkgtool|repo-builder|builder)|1fa30b0|db405a4"
    assert pages_with(older) == ["upgrading.md"]


def test_one_page_says_what_was_tested():
    assert pages_with(r"[Hh]a(s|ve) (not |never )?been tested|never (ran|run) (on|with)") == [
        "limits.md"
    ]


def test_table_cells_do_not_start_with_a_pronoun():
    assert pages_with(r"\| (It|This|They|These) ") == []


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[1:] if f"({page.relative_to(SOURCE)})" not in readme] == []


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            text = (page.parent / (target or page.name)).read_text()
            headings = [
                re.sub("[.,']", "", line.lower().replace(" ", "-"))
                for line in re.findall("^#+ (.*)", text, re.M)
            ]
            assert not anchor or anchor in headings, (page, anchor)


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_man_page_matches_the_command_table(name):
    result = run(
        need("groff"), "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=200n", BUILD / f"man/{name}.1"
    )
    listed = result.stdout.split("\nCOMMANDS\n")[1].split("\nOPTIONS\n")[0]
    sections = re.split(r"^   (?=[a-z])", listed, flags=re.M)[1:]
    top = tool(name, "--help")
    assert result.stderr == "" and len(sections) == len(top["commands"])
    for command, section in zip(top["commands"], sections):
        described = tool(name, *command.split(), "--help")
        assert section.split("\n")[0] == f"{command} {described['operands']}".strip()
        own = re.findall(r"^ {7}(?:-[a-z], )?--([a-z-]+)", section, re.M)
        assert own == [option for option in described["options"] if option not in top["options"]]
    assert all(f"--{option}" in result.stdout for option in top["options"])


def test_what_completes(root, own_repo):
    def offered(*words):
        return run(BUILD / "bin/pkgtool", "__complete", "--root", root.path, *words).stdout.split()

    root("install", "nccl")
    assert offered("ro") == ["rollback"] and offered("driver", "") == [
        "install",
        "status",
        "uninstall",
    ]
    assert offered("install", "cudnn=9.18") == ["cudnn=9.18.1", "cudnn=9.18.1+cuda13.0"]
    assert offered("remove", "cudnn") == [] and "nccl" in offered("remove", "n")
    assert offered("gc", "--k") == ["--keep"] and offered("install", "--profile", "") == []
    assert offered("rollback", "") == ["0", "1"] and offered("env", "") == ["13.0"]
    assert offered("repo", "remove", "") == ["repo0"] and offered("exec", "13.0", "--", "") == []
    words = ["__complete", "export", own_repo.path, "out", "cuda="]
    assert run(BUILD / "bin/repo-builder", *words).stdout == "cuda=13.0.2\n"


@pytest.mark.parametrize(
    "shell, start",
    [
        (["bash", "--norc"], "source {0}/bash"),
        (
            ["zsh", "-f"],
            "autoload compinit; compinit -D; _p() {{ source {0}/zsh }}; compdef _p pkgtool",
        ),
        (["fish", "--no-config"], "source {0}/fish"),
    ],
    ids=["bash", "zsh", "fish"],
)
def test_tab_completes_a_pin(root, tmp_path, shell, start):
    program = need(shell[0])
    child, terminal = pty.fork()
    if not child:
        path = f"{BUILD}/bin:{os.environ['PATH']}"
        os.execve(
            program, shell, {**os.environ, "PATH": path, "HOME": str(tmp_path), "TERM": "xterm"}
        )

    def type_until(keys, words):
        os.write(terminal, keys.encode())
        seen = b""
        while words not in seen:
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)

    try:
        type_until(start.format(SOURCE / "packaging/completion") + "; echo 'rea'dy\n", b"ready")
        type_until(f"pkgtool --root {root.path} -n inst\t cudnn=9.17.0+\t\n", b"Dry run")
    finally:
        os.kill(child, 9)
        os.waitpid(child, 0)
        os.close(terminal)
