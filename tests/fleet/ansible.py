"""Runs the real ansible-playbook on scratch roots, each of which is one host."""

import json
import re
import sys

from tests.tools import SOURCE, need, run


def playbook(folder, name, hosts, variables, *flags, status=0, collections=SOURCE / "ansible"):
    """`hosts` maps names to their variables. The result's `recap` has each host's counts."""
    common = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": sys.executable,
    }
    inventory = folder / "inventory.json"
    inventory.write_text(
        json.dumps({"all": {"hosts": hosts, "vars": {**common, **variables}}}, default=str)
    )
    environment = {
        "ANSIBLE_COLLECTIONS_PATH": str(collections),
        "ANSIBLE_HOME": str(folder / "ansible"),
        "ANSIBLE_REMOTE_TEMP": str(folder / "ansible/remote"),
        "ANSIBLE_PIPELINING": "1",
        "LC_ALL": "C.UTF-8",
    }
    result = run(
        need("ansible-playbook"), "-i", inventory, name, *flags, env=environment, status=status
    )
    rows = re.findall(r"^(\S+) +: ok=\d+ +changed=(\d+) .* failed=(\d+)", result.stdout, re.M)
    result.recap = {
        host: {"changed": int(changed), "failed": int(failed)} for host, changed, failed in rows
    }
    return result
