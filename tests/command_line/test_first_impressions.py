"""What a new user reads: short help, each thing said once, and hints that lead somewhere."""

import re

import pytest

from fixtures import downloads
from tests.support.exports import export, profile_of
from tests.support.sites import small_site
from tests.support.tools import BUILD, Root, builder, run, tool


def said(name, *words, **options):
    result = run(BUILD / "bin" / name, *words, **options)
    return result.stdout + result.stderr


@pytest.mark.parametrize("name", ["pkgtool", "repo-builder"])
def test_help_shows_ten_commands_and_all_the_rest(name):
    def commands(*words):
        return re.findall(r"^  ([a-z][a-z-]*(?: [a-z]+)?)  ", said(name, *words), re.M)

    assert len(commands("--help")) == 10 and "--help --all" in said(name, "--help")
    assert commands("--help", "--all") == commands("help", "--all") == tool(name, "-h")["commands"]
    assert "does not take --all" in said(name, "list", "--all", status=2)


def test_rare_options_go_with_the_rest():
    usual, whole = (said("pkgtool", "install", "-h", *more) for more in ([], ["--all"]))
    assert "--framework" in usual and "--help --all" in usual
    assert all(word not in usual and word in whole for word in ("--facts-from", "--for "))


def test_both_spellings_name_a_framework(own_repo, tmp_path):
    own_repo.add(downloads.toolkit("12.2.2", ""), downloads.cudnn("8.9.7.29", "12"))
    root = Root(tmp_path / "root", own_repo)
    new, old = (root("install", flag, "tensorflow=2.15", "-n") for flag in ("--framework", "--for"))
    assert new == old and "cudnn8-runtime" in new.names("installed")


def test_only_a_new_repository_or_section_is_explained(tmp_path):
    inputs = [downloads.deb("nvidia-container-toolkit", version, {}) for version in ("1-1", "2-1")]
    first, second = (said("repo-builder", "add", tmp_path / "r", x.save(tmp_path)) for x in inputs)
    assert "pkgtool repo add" in first and "new section" in first
    assert "signed-by" not in second and "repo add" not in second
    assert len(re.findall("^nvidia-container-toolkit", second, re.M)) == 1
    answer = builder("add", tmp_path / "r", downloads.nccl().save(tmp_path))
    assert answer["pkgtool_command"] and answer["apt_source"]


def test_export_names_only_the_savings_that_were_asked_for(own_repo, tmp_path):
    words = ["repo-builder", "export", own_repo.path, tmp_path / "out"]
    assert "saved" not in said(*words) and "; --compact saved" in said(*words, "--compact")


@pytest.mark.slow
def test_only_a_server_that_may_lack_pkgtool_is_told_once(root, own_repo, tmp_path):
    real, typed = profile_of(root, tmp_path / "real.json"), tmp_path / "typed.json"
    typed.write_text('{"gpus": ["H100"]}')

    def is_told(out, *words):
        return "no pkgtool" in export(own_repo, tmp_path / out, "nccl", *words).answer.stderr

    assert is_told("a") and not is_told("a")
    assert is_told("b", "--for", typed) and not is_told("c", "--for", real)
    for name, profile in (("d", real), ("e", typed)):
        site = small_site(tmp_path / name).write(a={"servers": [profile], "pins": ["cuda"]})
        assert ("no pkgtool" in site.build().stderr) == (profile == typed)
        assert "no pkgtool" not in site.build("--note", "again").stderr


@pytest.mark.slow
def test_no_hint_sends_a_listed_name_back_to_the_list(own_repo, tmp_path):
    own_repo.add(downloads.deb("nvidia-kernel-dkms", "535.1-1", {}))
    own_repo.add("--files", "model", downloads.Download("weights", b"1"))
    root = Root(tmp_path / "root", own_repo)
    listed = root("list", "--available")
    names = {"model", "driver", *listed.names("host_packages"), *listed.names("packages")}
    assert "nvidia-kernel-dkms" in names
    for name in names:
        root("show", name)
        for command in ("install", "remove"):
            error = root(command, name, "-n", status=None).get("error")
            assert "there is no package" not in str(error) or "brings" in error["hint"]
            assert "--available" not in str(error)
    assert root.text("show", "nvidia-kernel-dkms").stdout.count("535.1-1") == 1
    assert "driver install" in root("install", "driver", status=3)["error"]["hint"]


def test_a_rollback_says_how_to_return(root):
    root("install", "nccl", "--no-verify")
    assert "generation 0; 'pkgtool rollback 1 " in root.text("rollback").stdout


def test_a_second_trip_reports_no_loss(tmp_path):
    site = small_site(tmp_path / "site").write(a={"pins": ["cuda", "cudnn"]})
    assert "not mounted" in site.build(stick=tmp_path / "media/site").stderr
    said = site.write(a={"pins": ["cuda"]}).build(stick=tmp_path / "media/site").stderr
    assert "loses" not in said and "not mounted" not in said
    assert "site.repo" in builder("key", "show", site.file, status=6)["error"]["hint"]
