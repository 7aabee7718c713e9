import os
import pty
import re
import subprocess

import pytest

from fixtures import containers, downloads
from tests.support.exports import export
from tests.support.tools import BUILD, SOURCE, builder, need, run, tool


@pytest.mark.parametrize("name", ["pkgtool", "repo-builder"])
def test_every_command_and_option_has_help_and_is_in_the_manual(name):
    manual = (SOURCE / "docs/commands.md").read_text()
    assert run(BUILD / "bin" / name, "--version").stdout.startswith(f"{name} 0.")
    for command in tool(name, "--help")["commands"]:
        assert run(BUILD / "bin" / name, *command.split(), "--help").stdout.startswith(
            f"Usage: {name} {command}"
        )
        assert f"`{command}" in manual
        assert [
            option
            for option in tool(name, *command.split(), "-h")["options"]
            if f"--{option}" not in manual
        ] == []


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "no command"),
        (["instal"], "did you mean 'install'"),
        (["repo"], "repo add, repo list"),
        (["update"], "no update step"),
        (["export", "a", "b"], "a command of repo-builder"),
        (["install"], "needs a pin"),
        (["install", "cudnn=="], "not a valid pin"),
        (["install", "cudnn", "--dryrun"], "did you mean --dry-run"),
        (["list", "--no-verify"], "does not take --no-verify"),
        (["rollback", "last"], "not a generation"),
        (["repo", "add", "../x", "/"], "cannot be a repository's name"),
        (["list", "--root="], "needs a value"),
        (["list", "--jobs", "0"], "--jobs"),
    ],
)
def test_usage_errors(arguments, words, tmp_path):
    answer = tool("pkgtool", "--root", tmp_path / "root", *arguments, status=2)
    assert words in answer["error"]["message"] + answer["error"]["hint"]
    assert not (tmp_path / "root").exists()


def test_results_go_to_stdout_and_quiet_drops_them(root):
    result = root.text("install", "--quiet", "cudnn+cuda13.0")
    assert result.stdout == "" and result.stderr.startswith("warning: the GPU was not tested")
    assert "cudnn9-runtime" in root.text("-q", "list").stdout


def test_text_from_outside_stays_text(repo, tmp_path):
    name = "nccl\x1b[2J\nFilename: x'$(id).txz"
    (tmp_path / name).write_bytes(b"junk")
    assert "\x1b" not in repo.add(tmp_path / name, status=6).stderr
    (tmp_path / name).write_bytes(downloads.nccl().data)
    repo.add(tmp_path / name)
    assert "\nFilename: x" not in (repo.path / "Packages").read_text()
    builder("check", repo.path)


def on_terminal(arguments, typed=b"", **environment):
    controller, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    process = subprocess.Popen(
        [BUILD / "bin/pkgtool", *arguments],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env=environment,
    )
    os.write(controller, typed)
    process.wait()
    output = os.read(controller, 65536)
    os.close(terminal)
    os.close(controller)
    return process.returncode, output


def test_colour_and_questions_need_a_terminal(main_repo, tmp_path):
    assert b"\x1b[" in on_terminal(["nonsense"])[1]
    assert b"\x1b[" not in on_terminal(["nonsense"], NO_COLOR="1")[1]
    add = ["--root", tmp_path, "repo", "add", "r", main_repo.path]
    status, output = on_terminal(add, b"n\n")
    assert status == 4 and main_repo.fingerprint.encode() in output
    assert on_terminal(add, b"y\n")[0] == 0


def test_nothing_but_a_hint_is_wider_than_the_terminal(root):
    for arguments in (["--help"], ["install", "cudnn=9.19"], ["install", "-n", "cudnn"]):
        output = on_terminal(["--root", root.path, *arguments], NO_COLOR="1")[1].decode()
        lines = [line for line in output.splitlines() if str(root.path) not in line]
        assert lines and [line for line in lines if len(line) > 80 and line[:5] != "hint:"] == []


def test_a_suggested_command_acts_on_the_same_place(root):
    assert f"'pkgtool rollback --root {root.path}' undoes it" in root.text("install", "nccl").stdout
    assert f"--root {root.path}'" in root("rollback", "7", status=3)["error"]["hint"]


def test_a_programs_options_are_its_own(root):
    root("install", "cuda")
    assert root.text("exec", "echo", "--version", "--json").stdout == "--version --json\n"
    assert root.text("exec", "13.0", "-q", "sh", "-c", "echo $0", "--help").stdout == "--help\n"


def test_jobs_limits_the_cores(root, tmp_path):
    gpg = containers.write_tree(tmp_path, {"bin/gpg": b""}) / "bin/gpg"
    gpg.write_text(f'#!/bin/sh\nnproc >{tmp_path}/cores\nexec {need("gpg")} "$@"\n')
    gpg.chmod(0o755)
    root("list", "--available", "--jobs", "1", env={"PATH": f"{gpg.parent}:{os.environ['PATH']}"})
    assert (tmp_path / "cores").read_text() == "1\n"


def test_short_options_combine(root):
    root("install", "nccl+cuda13.0", "-j1")
    root("remove", "nccl")
    assert root.text("gc", "--keep", "1", "-qy").stdout == ""
    assert root("history")["generations"][0]["deleted"]


@pytest.mark.parametrize(
    "words, said",
    [
        (["--step-timeout", "abc"], "number of seconds"),
        (["--no-verif"], "did you mean --no-verify"),
        (["--no-verify=yes"], "takes no value"),
        (["-qx"], "there is no option"),
        (["--step-timeout", "--no-verify"], "needs a value"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_done(root, words, said):
    assert said in root("install", "nccl+cuda13.0", *words, status=2).stderr
    assert not (root.path / "usr").exists()


def test_only_a_hints_own_commands_are_completed(root):
    error = root("rollback", "7", status=3)["error"]
    assert error["commands"] == [f"pkgtool history --root {root.path}"]
    assert f"'{error['commands'][0]}'" in error["hint"]
    (root.path / "etc/pkgtool/repos/a`pkgtool gc`.conf").write_text("damaged")
    error = root("repo", "list", status=6)["error"]
    assert error["commands"] == [f"pkgtool repo remove 'a`pkgtool gc`' --root {root.path}"]


@pytest.mark.parametrize("name, first", [("pkgtool", "apply"), ("repo-builder", "build")])
def test_help_groups_the_commands(name, first):
    said = run(BUILD / "bin" / name, "--help", "--all").stdout
    groups = re.findall(r"^[A-Z].*:\n((?:  [a-z].*\n)+)", said, re.M)
    listed = [line[2:].split("  ")[0] for group in groups for line in group.splitlines()]
    assert len(groups) >= 2 and listed[0] == first and listed == tool(name, "--help")["commands"]


def test_no_repeated_option_is_dropped_silently(root, own_repo, tmp_path):
    out = export(own_repo, tmp_path / "out", "--split", "1k", "--split", "1G")
    assert out.answer["warnings"] == ["--split takes one value, so only the last one given counts"]
    assert "--keep takes one" in root("gc", "--keep", "1", "--keep", "2", "-n").stderr
    assert "warnings" not in root("list", "--root", root.path, "-q", "-q")
