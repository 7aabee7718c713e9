#!/usr/bin/python3
"""Makes a node match pins or a lock file."""

import json
from typing import Any, Dict, List, Optional

from ansible.module_utils.basic import AnsibleModule

DOCUMENTATION = """
module: packages
short_description: Make a node's CUDA, cuDNN and NCCL match pins or a lock file
description:
  - Runs pkgtool, which changes the node in one verified transaction, or not at all.
options:
  pins:
    description: Pins such as C(cudnn=9.18.1+cuda13.0). Other packages stay.
    type: list
    elements: str
  state:
    description: Whether the pins are installed or removed.
    choices: [present, absent]
    default: present
    type: str
  lock:
    description: The text that C(pkgtool freeze) printed. Packages that it lacks are removed.
    type: str
  require_gpu:
    description: Fail and change nothing unless the new version passes on the node's GPUs.
    type: bool
    default: false
  if_idle:
    description: Fail and change nothing while a program uses what would change.
    type: bool
    default: false
  ignore:
    description: Facts of the node to overrule, each passed as C(--ignore).
    type: list
    elements: str
    default: []
  root:
    description: Passed as C(--root).
    type: path
  prefix:
    description: Passed as C(--prefix).
    type: path
  executable:
    description: The pkgtool to run; by default the one on PATH or in /usr/local/bin.
    type: path
"""

EXAMPLES = """
- pkgtool.fleet.packages:
    lock: "{{ lookup('file', 'gpu.lock') }}"
    require_gpu: true

- pkgtool.fleet.packages:
    pins: [cudnn=9.18.1+cuda13.0, nccl]
"""

RETURN = """
generation: {description: The generation in use, type: int, returned: success}
installed: {description: The packages that came, type: list, returned: success}
removed: {description: The packages that went, type: list, returned: success}
restart: {description: Programs that still use the old files, type: list, returned: success}
verification: {description: The result of each stage, type: dict, returned: when it ran}
"""

ARGUMENTS = {
    "pins": {"type": "list", "elements": "str"},
    "state": {"choices": ["present", "absent"], "default": "present"},
    "lock": {"type": "str"},
    "require_gpu": {"type": "bool", "default": False},
    "if_idle": {"type": "bool", "default": False},
    "ignore": {"type": "list", "elements": "str", "default": []},
    "root": {"type": "path"},
    "prefix": {"type": "path"},
    "executable": {"type": "path"},
}
Answer = Dict[str, Any]


def pkgtool(module: AnsibleModule, arguments: List[str], stdin: Optional[str] = None) -> Answer:
    """Ends the task unless pkgtool succeeds."""
    options = module.params
    program = options["executable"] or module.get_bin_path("pkgtool", True, ["/usr/local/bin"])
    command = [program, "--json", "--wait"]
    command += [f"--{name}={options[name]}" for name in ("root", "prefix") if options[name]]
    status, output, errors = module.run_command(
        command + arguments, data=stdin, expand_user_and_vars=False
    )
    try:
        answer: Answer = json.loads(output)
    except ValueError:
        answer = {"error": {"message": f"{program} gave no answer", "hint": errors}}
    if "error" in answer:
        error = answer["error"]
        module.fail_json(
            msg="; ".join(filter(None, [error["message"], error["hint"]])), rc=status, **answer
        )
    return answer


def change(module: AnsibleModule) -> Answer:
    options = module.params
    flags = ["--" + name.replace("_", "-") for name in ("require_gpu", "if_idle") if options[name]]
    flags += [f"--ignore={field}" for field in options["ignore"]]
    flags += ["--dry-run"] if module.check_mode else []
    if options["lock"] is not None:
        return pkgtool(module, ["apply", *flags, "-"], options["lock"])
    verb = "install" if options["state"] == "present" else "remove"
    return pkgtool(module, [verb, *flags, "--", *options["pins"]])


def lines(packages: List[Answer]) -> List[str]:
    return ["cuda-{toolkit}: {name} {version}\n".format(**package) for package in packages]


def difference(before: List[Answer], answer: Answer) -> Dict[str, str]:
    after = set(lines(before)) - set(lines(answer["removed"])) | set(lines(answer["installed"]))
    return {"before": "".join(sorted(lines(before))), "after": "".join(sorted(after))}


def main() -> None:
    module = AnsibleModule(
        ARGUMENTS,
        required_one_of=[("pins", "lock")],
        mutually_exclusive=[("pins", "lock"), ("root", "prefix")],
        supports_check_mode=True,
    )
    if module.params["lock"] is not None and module.params["state"] == "absent":
        module.fail_json(msg="state=absent goes with pins; a lock file says what must be present")
    before = pkgtool(module, ["list"])["packages"]
    answer = change(module)
    for warning in answer.pop("warnings", []):
        module.warn(warning)
    module.exit_json(diff=difference(before, answer), **answer)


if __name__ == "__main__":
    main()
