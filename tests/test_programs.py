"""Checks that need no repository."""

import os
from pathlib import Path

import pytest

from tests.tools import BUILD, SOURCE, run


def test_pure_functions(tmp_path):
    assert run(BUILD / "tests/unit", tmp_path).stdout.startswith("0 of ")


def real_toolkit_file(name):
    path = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / name
    return path if path.exists() else pytest.skip(f"there is no {path}")


def test_probe_declares_calls_as_nvidia_does():
    include = [
        real_toolkit_file(f"include/{name}.h") for name in ("cuda", "cublas_v2", "cudnn", "nccl")
    ][0].parent
    run(
        "cc",
        "-fsyntax-only",
        "-w",
        f"-I{SOURCE}",
        f"-I{include}",
        SOURCE / "tests/programs/prototypes.c",
    )


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80"])
def test_ptx_assembles(architecture, tmp_path):
    run(
        real_toolkit_file("bin/ptxas"),
        f"-arch={architecture}",
        "-o",
        tmp_path / "out",
        SOURCE / "kernels/multiply_add.ptx",
    )
    assert b"multiply_add" in (tmp_path / "out").read_bytes()
