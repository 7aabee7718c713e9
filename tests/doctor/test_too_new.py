"""A compiler or a glibc that is newer than what a download was built for."""

import ctypes
import shlex

import pytest

from fixtures import downloads
from fixtures.containers import write_tree
from tests.support.tools import Root, profile, run

CLASH = b"""#!/bin/sh
echo '/usr/include/bits/mathcalls.h(79): error: exception specification is incompatible with' \\
    'that of previous function "cospi" (declared at line 2601 of math_functions.h)' >&2
exit 2
"""


def programs(folder, tree):
    for path in write_tree(folder, tree).glob("bin/*"):
        path.chmod(0o755)
    return {"PATH": f"{folder}/bin:/usr/bin:/bin"}


def findings(root, *options, **environment):
    answer = root(*options, "doctor", env=environment, status=None)
    return {each["id"]: each for each in answer["findings"]}


def applied(hint):
    word, setting = shlex.split(run("sh", "-c", f"{hint}; export -p | grep {hint[7:12]}").stdout)
    return dict([setting.split("=", 1)])


@pytest.mark.parametrize(
    "release, glibc, later",
    [("12.9.1", "2.40", None), ("12.9.1", "2.41", "13.0"), ("13.0.2", "2.41", None)]
    + [("13.0.2", "2.42", "13.2"), ("13.2.0", "2.42", None)],
)
def test_the_plan_warns_of_an_nvcc_that_cannot_compile(repo, tmp_path, release, glibc, later):
    repo.add(downloads.toolkit(release, ""))
    root, machine = Root(tmp_path / "root", repo), profile(tmp_path, glibc=glibc)
    said = root(*machine, "install", f"cuda={release}", "-n").stderr
    assert (f"CUDA {later} compiles" in said) if later else ("glibc" not in said)
    words = ["install", f"cuda={release}", "--without", "nvcc", "-n"]
    assert "glibc" not in root(*machine, *words).stderr


def test_doctor_asks_nvcc(root, tmp_path):
    path, machine = programs(tmp_path / "old", {"bin/nvcc": CLASH}), profile(tmp_path, glibc="2.41")
    found = findings(root, *machine, **path)["glibc-too-new"]
    assert "cospi" in found["message"] and "install cuda=13.0" in found["hint"]
    (tmp_path / "old/bin/nvcc").write_text("#!/bin/sh\n")
    assert "glibc-too-new" not in findings(root, *machine, **path)


def test_a_finding_about_gcc_goes_with_its_fix(root, tmp_path):
    tree = {"bin/nvcc": b"#!/bin/sh\n", "include/crt/host_config.h": b"#if __GNUC__ > 4\n"}
    path = programs(tmp_path / "tools", tree)
    fix = applied(findings(root, **path)["host-compiler-too-new"]["hint"])
    assert "g++-4" in findings(root, **path, **fix)["no-host-compiler"]["hint"]
    assert (
        "unset NVCC_CCBIN" in findings(root, **path, NVCC_CCBIN="/no")["no-host-compiler"]["hint"]
    )
    programs(tmp_path / "tools", {"bin/g++-4": b"#!/bin/sh\necho 4.9\n"})
    programs(tmp_path / "other", {"bin/gcc": b"#!/bin/sh\necho 4\n"})
    for setting in (
        fix,
        {"NVCC_CCBIN": "g++-4"},
        {"NVCC_CCBIN": "gcc", "NVCC_APPEND_FLAGS": f"--compiler-bindir={tmp_path}/other/bin"},
        {"NVCC_APPEND_FLAGS": "-allow-unsupported-compiler"},
    ):
        assert not [each for each in findings(root, **path, **setting) if "host-compiler" in each]


@pytest.fixture
def stack_root(own_repo, tmp_path):
    own_repo.add(downloads.nccl_with_executable_stack("2.99.1"))
    return Root(tmp_path / "root", own_repo)


@pytest.mark.slow
def test_an_executable_stack_is_announced_and_explained(stack_root, tmp_path):
    for glibc, pin, warns in (
        ("2.41", "2.28", False),
        ("2.40", "2.99", False),
        ("2.41", "2.99", True),
    ):
        machine = profile(tmp_path, glibc=glibc)
        said = stack_root(*machine, "install", f"nccl={pin}", "--no-verify").stderr
        assert ("executable-stack" in findings(stack_root, *machine)) == warns
        assert ("libnccl.so.2 of" in said and "executable stack" in said) == warns
        if not warns:
            stack_root("rollback")
    fix = applied(findings(stack_root, *machine)["executable-stack"]["hint"])
    assert "executable-stack" not in findings(stack_root, *machine, **fix)


def test_a_refused_stack_is_the_machines_fault(stack_root, gpu):
    """Under the kernel's rule against memory that becomes executable, any glibc says the same."""
    prctl, set_mdwe, get_mdwe = ctypes.CDLL(None).prctl, 65, 66
    if prctl(get_mdwe, 0, 0, 0, 0) < 0:
        pytest.skip("this kernel cannot refuse an executable stack")
    done = stack_root(
        "install", "nccl=2.99", env=gpu, preexec_fn=lambda: prctl(set_mdwe, 1, 0, 0, 0)
    )
    assert done["verification"]["result"] == "gpu-not-tested"
    assert "asks for an executable stack" in done.stderr
