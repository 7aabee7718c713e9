"""The GPU kit, on a server with no network, no build tools and no GnuPG."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from fixtures import downloads, libraries
from fixtures.containers import below, write_tree
from tests.jail import Jail
from tests.release.test_old_system import old_system  # noqa: F401
from tests.tools import SOURCE, run, snapshot

KIT = SOURCE / "build/gpu-kit"


@pytest.fixture
def server(old_system):  # noqa: F811
    """BusyBox as the shell and its commands, and the glibc that the doubles are built against."""
    if not KIT.exists():
        pytest.skip("'./dev gpu-kit' has not run")
    shutil.copy(old_system / "bin/sh", old_system / "bin/busybox")
    for name in run(old_system / "bin/busybox", "--list").stdout.split():
        if not (old_system / "bin" / name).exists():
            (old_system / "bin" / name).symlink_to("busybox")
    libc = Path(run("cc", "-print-file-name=libc.so.6").stdout.strip()).resolve()
    for library in (old_system / "lib64").iterdir():
        shutil.copy(libc.with_name(library.name), library)
    (old_system / "lib").symlink_to("lib64")
    (old_system / "scratch").mkdir()
    return old_system


def run_kit(server, mounts, *words, **options):
    jail = Jail(server, {"/kit": KIT, **mounts})
    before = snapshot(server)
    options["env"] = {"PATH": "/bin", "HOME": "/home/someone", **options.get("env", {})}
    expected = options.pop("status")
    result = jail("/kit/run", "--scratch", "/scratch", *words, status=None, **options)
    said = result.stdout
    [report] = server.glob("scratch/*/report.txt")
    assert result.returncode == expected, result.stderr + report.read_text()
    assert set(snapshot(server)) - set(before) == {
        str(path.relative_to(server)) for path in (report, report.parent)
    }
    assert socket.gethostname() not in report.read_text().replace("/", " ").split()
    return said, report.read_text()


def pip_folder(server):
    header = b"#define CUDART_VERSION  13000\n"
    tree = {"cu13/include/cuda_runtime_api.h": header}
    for name in ("cudart", "cublas", "nvrtc"):
        tree.update(below("cu13/lib", downloads.toolkit_library(name, "13.0.2")))
    tree.update(below("cudnn", downloads.cudnn_tree("9.18.1.3")))
    tree.update(below("nccl", downloads.nccl_tree("2.28.9", "13.0")))
    write_tree(server / "site/nvidia", tree)
    return "/site/nvidia"


def test_it_is_small():
    assert sum(path.stat().st_size for path in KIT.rglob("*")) < 50e6


def test_without_a_gpu_it_runs_to_the_end(server):
    said, report = run_kit(server, {}, pip_folder(server), status=8)
    assert "skipped  the GPU stages" in said and "FAILED" not in said
    assert "passed   install cuda=13.0 cudnn nccl" in said and "passed   roll back" in said
    assert "cuDNN 9.18.1, NCCL 2.28.9" in report


@pytest.mark.parametrize("fault, status", [("", 0), ("softmax-is-off", 5)])
def test_on_the_doubles(server, fault, status):
    write_tree(server / "driver", {"libcuda.so.1": libraries.driver()})
    gpus = {"LD_LIBRARY_PATH": "/driver", "DOUBLE_GPUS": "2", "DOUBLE_FAULT": fault}
    said, report = run_kit(server, {}, pip_folder(server), status=status, env=gpus)
    if fault:
        assert "FAILED   install" in said and "softmax gave a wrong result" in report
    else:
        assert (
            "verify it on the GPUs" in said and "passed   install with the GPUs nearly full" in said
        )


def test_on_a_real_toolkit(server):
    toolkit = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")).resolve()
    if not (toolkit / "include/cuda_runtime_api.h").exists():
        pytest.skip("there is no toolkit in $CUDA_HOME or /usr/local/cuda")
    said, report = run_kit(server, {"/usr/local/cuda": toolkit}, status=8)
    assert "FAILED" not in said and "all from this toolkit" in report
