"""Each guide's commands, as they are written."""

import re

import pytest

from fixtures import containers, downloads
from tests.support.carried_tool import own_version, unpacked_release
from tests.support.cmake_project import PROJECT
from tests.support.guides import PREPARED, System, blocks, commands
from tests.support.tools import BUILD, SOURCE, Root, need, run, snapshot


@pytest.mark.parametrize(
    "guide, before, words",
    [
        ("first-install.md", "", "Rolled back to generation 1"),
        ("side-by-side.md", PREPARED, "nvcc 13.0.2\nnvcc 13.0.2\n"),
        ("driver.md", PREPARED, "--no-opengl-files"),
        ("troubleshooting.md", PREPARED + "echo 'print(6 * 7)' >train.py", "42"),
    ],
    ids=lambda value: value[:12],
)
def test_a_guide_runs(tmp_path, guide, before, words):
    result = System(tmp_path, BUILD).run(before, *commands(guide))
    assert words in result.stdout + result.stderr


@pytest.mark.slow
def test_the_guide_to_updates_runs(tmp_path):
    before = [
        "repo-builder -q add ~/repo ~/Downloads",
        "repo-builder -q export ~/repo /media/stick/repo",
        "FPR=$(repo-builder key show ~/repo)",
        "pkgtool -q repo add stick /media/stick/repo --fingerprint $FPR",
        "pkgtool -q install cudnn=9.17.0+cuda13.0",
    ]
    said = System(tmp_path, BUILD).run(*before, *commands("updates.md")).stdout
    assert "as deltas" in said and said.count("Merged") == 2


@pytest.mark.slow
def test_the_guide_to_builds_runs(tmp_path):
    system = System(tmp_path, BUILD, {"/usr/include": "/usr/include"})
    containers.write_tree(tmp_path / "root", PROJECT)
    before = [PREPARED, "pkgtool -q install cuda=13.0 cudnn=9.18.1"]
    said = system.run(*before, *commands("builds.md"), "./a.out", "build/a").stdout
    assert said.endswith("18 91801\n18 91801\n")


@pytest.mark.slow
def test_the_readme_and_then_the_guide_to_a_site_run(tmp_path):
    system = System(tmp_path / "system", unpacked_release(tmp_path / "tools"))
    site = {"root/site/site.yaml": blocks("README.md", "yaml")[0].encode()}
    containers.write_tree(system.path, site)
    setting_up, *steps = commands("README.md")
    assert "./dev demo" in setting_up  # CI runs that itself
    said = system.run("cd site; cp -r ~/Downloads downloads", *steps, *commands("site.md")).stdout
    assert "Note: ticket 4711" in said and "9.17.0.29-1+cuda13 -> 9.18.1.3" in said
    assert "Rolled back to generation 1" in said and "Generation 3 is in use" in said
    assert Root(system.path).loads() == 91801


def with_release(tmp_path, mounts=None):
    system = System(tmp_path / "system", BUILD, mounts)
    tarball = system.path / f"root/pkgtool-{own_version()}-linux-x86_64.tar.gz"
    run(
        "tar",
        "-I",
        "gzip -1",
        "-cf",
        tarball,
        "-C",
        tmp_path,
        unpacked_release(tmp_path / "top").name,
    )
    return system


@pytest.mark.slow
def test_the_guide_to_the_air_gap_runs(tmp_path):
    need("gpgv")
    system = with_release(tmp_path)
    system.run(*commands("air-gap.md"))
    assert Root(system.path).loads() == 91801
    assert not list(system.path.glob("media/stick/repo/pool/libcublas*"))


@pytest.mark.slow
def test_the_guide_to_a_fleet_runs(tmp_path):
    need("ansible-playbook")
    system = with_release(tmp_path, {"/opt/ansible": SOURCE / "ansible"})
    node = "node ansible_connection=local ansible_become=false pkgtool_root=/node"
    (system.path / "root/inventory").write_text(
        f"{node} ansible_python_interpreter=/usr/bin/python3"
    )
    system.run(PREPARED, "export ANSIBLE_COLLECTIONS_PATH=/opt/ansible", *commands("fleet.md"))
    assert Root(system.path / "node").loads() == 91801
    assert (system.path / "shared/cuda/cuda-13.0/lib64/libcudnn.so.9").exists()


def test_the_guide_to_containers_writes_its_folder(tmp_path):
    """tests/release runs its other commands, with buildah and Apptainer."""
    flatten = commands("containers.md")[0]
    install = "pkgtool -q install cuda=13.0"
    said = System(tmp_path, BUILD).run(PREPARED, install, flatten, "image/cuda/bin/nvcc --version")
    assert "nvcc 13.0.2" in said.stdout and not list(tmp_path.glob("root/image/**/.pkgtool"))


def test_every_guide_is_run():
    tests = "".join(path.read_text() for path in SOURCE.glob("tests/*/test_*.py"))
    run_somewhere = re.findall(
        r'(?:commands\(|blocks\(|GUIDE = |^ +\()"([a-z-]+\.md)"', tests, re.M
    )
    assert set(run_somewhere) == {page.name for page in SOURCE.glob("docs/guides/*")}


def test_no_guide_shows_a_tests_scaffolding():
    assert [
        page.name for page in SOURCE.glob("docs/guides/*") if "|| true" in page.read_text()
    ] == []


def test_the_health_check_drains_a_node_only_when_it_fails(tmp_path):
    system = System(tmp_path, BUILD)
    [script] = blocks("health-check.md", "bash")
    programs = {"sbin/gpu-health": script.encode(), "bin/scontrol": b'#!/bin/sh\necho "$@"\n'}
    for path in containers.write_tree(tmp_path / "usr/local", programs).glob("*/*"):
        path.chmod(0o755)
    (tmp_path / "var/lib/node_exporter").mkdir(parents=True)
    steps = commands("health-check.md")
    said = system.run(PREPARED, "pkgtool -q install cudnn+cuda13.0", *steps).stdout
    assert "pkgtool_verify_success 1" in said and "DRAIN" not in said
    said = system.run("rm /usr/local/cuda/include/cudnn.h", *steps).stdout
    assert "pkgtool_verify_success 0" in said and "DRAIN Reason=the GPU stack failed" in said


@pytest.mark.slow
def test_the_guide_to_a_hand_made_install_runs(tmp_path):
    system = System(tmp_path, BUILD)
    copied = {
        path.replace("lib/", "lib64/"): data
        for path, data in downloads.cudnn_tree("9.1.0.70").items()
    }
    toolkit = containers.below("lib64", downloads.toolkit_library("cudart", "13.0.2"))
    prefix = containers.write_tree(tmp_path / "usr/local/cuda-13.0", {**copied, **toolkit})
    before = snapshot(prefix)
    doctor, verify, *steps = commands("hand-made-install.md")
    looks = [f"{look} || [ $? = 5 ]" for look in (doctor, verify)]
    assert "set aside" in system.run(PREPARED, *looks, *steps).stdout
    assert snapshot(prefix, skip=[".pkgtool"]) == before
