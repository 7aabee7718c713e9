"""The probe, against the doubles."""

import pytest

from fixtures import downloads, libraries
from fixtures.containers import write_tree
from tests.tools import snapshot

NEW = "cudnn=9.18.1+cuda13.0"
STAGES = ["files", "header", "loader", "versions", "driver", "kernel", "cublas", "cudnn", "nccl"]


def test_without_a_gpu_it_says_so(root):
    answer = root("install", NEW)
    assert "warning: the GPU was not tested" in answer.stderr
    assert answer["verification"]["result"] == "gpu-not-tested"
    assert answer.stages() == dict(zip(STAGES, ["pass"] * 4 + ["skip"] * 5))
    assert root("verify", status=8)["verification"]["result"] == "gpu-not-tested"


def test_require_gpu_switches_nothing(root):
    assert root("install", NEW, "--require-gpu", status=5)["changed"] is False
    assert snapshot(root.path / "usr/local") == {}


@pytest.mark.parametrize("count", [1, 2, 8])
def test_every_stage_passes_on_every_gpu(root, gpu, count):
    machine = {**gpu, "DOUBLE_GPUS": str(count)}
    root("install", NEW, "nccl", "--require-gpu", env=machine)
    answer = root("verify", env=machine)
    assert answer["verification"]["result"] == "passed" and answer.stages() == dict.fromkeys(
        STAGES, "pass"
    )
    assert [
        check["gpu"] for check in answer["verification"]["checks"] if check["stage"] == "cudnn"
    ] == list(range(count))
    assert len(root("profile", env=machine)["gpus"]) == count


def test_a_wrong_convolution_keeps_the_old_version(root, own_repo, gpu):
    own_repo.add(
        downloads.cudnn("9.19.0.1", tree=downloads.cudnn_tree("9.19.0.1", ("WRONG_CONVOLUTION",)))
    )
    root("install", NEW, env=gpu)
    before = snapshot(root.path / "usr")
    answer = root("install", "cudnn=9.19", env=gpu, status=5)
    assert answer["verification"]["result"] == "failed" and answer.stages()["cudnn"] == "fail"
    assert "the convolution gave a wrong result" in answer.stderr
    assert snapshot(root.path / "usr") == before and root.loads() == 91801
    assert (
        root("install", "cudnn=9.19", "--no-verify", env=gpu)["verification"]["result"] == "not-run"
    )


@pytest.mark.parametrize(
    "fault, stage, words",
    [
        ("kernel-wrong-on-last-gpu", "kernel", "the kernel gave a wrong result"),
        ("sgemm-writes-nothing", "cublas", "is nan"),
        ("convolution-aborts", "cudnn", "while calling cudnnConvolutionForward"),
        ("no-code-for-gpu", "cudnn", "no code for this GPU"),
        ("reduction-omits-a-rank", "nccl", "the all-reduce gave a wrong result"),
    ],
)
def test_a_fault_of_the_install_undoes_it(root, gpu, fault, stage, words):
    answer = root(
        "install", NEW, "nccl", env={**gpu, "DOUBLE_GPUS": "2", "DOUBLE_FAULT": fault}, status=5
    )
    assert f"at the {stage} stage" in answer.stderr and words in answer.stderr
    assert root.visible() == {}


@pytest.mark.parametrize(
    "setting, words",
    [
        ({"DOUBLE_GPUS": "0"}, "no GPU is visible"),
        ({"DOUBLE_INIT_STATUS": "34"}, "stub"),
        ({"DOUBLE_INIT_STATUS": "802"}, "Fabric Manager"),
        ({"DOUBLE_INIT_STATUS": "803"}, "kernel module differ"),
        ({"DOUBLE_INIT_STATUS": "804"}, "compat"),
        ({"DOUBLE_FAULT": "memory-full"}, "less busy"),
        ({"DOUBLE_FAULT": "driver-too-old"}, "too old"),
        ({"DOUBLE_FAULT": "driver-aborts"}, "while calling cuInit"),
    ],
)
def test_a_fault_of_the_machine_undoes_nothing(root, gpu, setting, words):
    answer = root("install", NEW, env={**gpu, **setting})
    assert answer["verification"]["result"] == "gpu-not-tested" and words in answer.stderr
    assert root.loads() == 91801


def test_a_library_of_another_version_than_its_package(root, own_repo):
    tree = downloads.cudnn_tree("9.19.0")
    tree["lib/libcudnn.so.9.19.0"] = downloads.cudnn_tree("9.18.1")["lib/libcudnn.so.9.18.1"]
    own_repo.add(downloads.cudnn("9.19.0.1", tree=tree))
    assert "cuDNN reports 9.18.1" in root("install", "cudnn=9.19+cuda13.0", status=5).stderr


def test_a_part_from_another_install_is_named(root, own_repo, gpu, tmp_path):
    tree = {
        path: data for path, data in downloads.cudnn_tree("9.19.0").items() if "graph" not in path
    }
    own_repo.add(downloads.cudnn("9.19.0.1", tree=tree))
    root("install", "cudnn=9.19+cuda13.0", status=5)  # it aborts, or finds the host's own cuDNN
    other = {
        "libcuda.so.1": libraries.driver(),
        "libcudnn_graph.so.9": libraries.library("libcudnn_graph.so.9"),
    }
    machine = {"LD_LIBRARY_PATH": str(write_tree(tmp_path / "other", other))}
    answer = root("install", "cudnn=9.19+cuda13.0", env=machine, status=5)
    assert f"{tmp_path}/other/libcudnn_graph.so.9 was loaded" in answer.stderr


def test_a_library_that_links_the_driver_installs_without_one(root, own_repo, gpu):
    own_repo.add(downloads.nccl("2.29.3", needs=("libcuda.so.1",)))
    assert root("install", "nccl=2.29+cuda13.0")["verification"]["result"] == "gpu-not-tested"
    assert root("verify", env=gpu).stages()["nccl"] == "pass"
