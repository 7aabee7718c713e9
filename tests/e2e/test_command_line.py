import os
import pty
import subprocess

import pytest

from fixtures import downloads
from tests.tools import BUILD, SOURCE, builder, run, tool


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
