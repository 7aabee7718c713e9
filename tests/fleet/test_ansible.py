import json

from tests.fleet.ansible import playbook
from tests.tools import BUILD, Root


def test_the_module(root, tmp_path):
    def task(*checks, check_mode=False, **arguments):
        arguments.update(root=str(root.path), executable=str(BUILD / "bin/pkgtool"))
        return [
            {
                "pkgtool.fleet.packages": arguments,
                "register": "r",
                "check_mode": check_mode,
                "ignore_errors": True,
            },
            {"assert": {"that": list(checks)}},
        ]

    tasks = [
        *task("r is changed", "r.generation == 1", pins=["cudnn=9.17.0+cuda13.0"]),
        *task("r is not changed", pins=["cudnn=9.17.0+cuda13.0"]),
        *task("r is changed", pins=["cudnn=9.18.1"], check_mode=True),
        *task(
            "r is failed",
            "r.rc == 5",
            "'GPU was not tested' in r.msg",
            pins=["nccl"],
            require_gpu=True,
        ),
        *task("r is not failed", "r is not changed", pins=["nccl"], state="absent"),
        *task("r is failed", "r.rc == 2", pins=["--no-verify"]),
    ]
    (tmp_path / "play.json").write_text(
        json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}])
    )
    said = playbook(tmp_path, tmp_path / "play.json", {"node": {}}, {}, "--diff").stdout
    assert (
        "-cuda-13.0: cudnn9-runtime 9.17.0.29" in said
        and "+cuda-13.0: cudnn9-runtime 9.18.1.3" in said
    )
    assert root.loads() == 91700


def test_the_rollout_requires_a_gpu_by_default(own_repo, tmp_path):
    hosts = {name: {"pkgtool_root": tmp_path / name} for name in ("a", "b")}
    variables = {
        "pkgtool_repository": own_repo.path,
        "pkgtool_fingerprint": own_repo.fingerprint,
        "pkgtool_executable": BUILD / "bin/pkgtool",
        "pkgtool_pins": ["cudnn"],
    }
    result = playbook(tmp_path, "pkgtool.fleet.rollout", hosts, variables, status=2)
    assert "GPU was not tested" in result.stdout and list(result.recap) == ["a"]
    assert Root(tmp_path / "a").visible() == {}
