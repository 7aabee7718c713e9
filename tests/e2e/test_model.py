"""Random commands, compared after each with a simple model of what should be there."""

import random

from fixtures import downloads
from tests.tools import SANITIZED

VERSIONS = {"cudnn": ["9.17.0", "9.18.1"], "nccl": ["2.28.9", "2.29.3"]}
TOOLKITS = ["13.0", "13.1"]


class Model:
    """A generation is (parent, {(toolkit, family): version}, default)."""

    def __init__(self):
        self.generations, self.current, self.last = {0: (0, {}, None)}, 0, 0

    @property
    def state(self):
        return self.generations[self.current][1:]

    def change(self, installed, default):
        if (installed, default) != self.state:
            self.last += 1
            self.generations[self.last] = (self.current, installed, default)
            self.current = self.last

    def install(self, toolkit, family, version):
        installed = {**self.state[0], (toolkit, family): version}
        self.change(installed, self.state[1] or (toolkit if installed != self.state[0] else None))

    def remove(self, toolkit, family):
        installed = {
            key: version for key, version in self.state[0].items() if key != (toolkit, family)
        }
        self.change(
            installed, self.state[1] if any(key[0] == self.state[1] for key in installed) else None
        )

    def collect(self, count):
        kept, number = [], self.current
        while number and len(kept) < count:
            kept.append(number)
            number = self.generations[number][0]
        kept += [
            each for each in sorted(self.generations, reverse=True) if each and each not in kept
        ][: count - len(kept)]
        for number in sorted(set(self.generations) - {0, *kept}):
            heir = self.generations.pop(number)[0]
            self.generations = {
                key: (heir if value[0] == number else value[0], *value[1:])
                for key, value in self.generations.items()
            }


def take_step(chance, root, model):
    toolkit, family = chance.choice(TOOLKITS), chance.choice(list(VERSIONS))
    action = chance.choice(
        ["install"] * 4 + ["remove", "remove", "rollback", "return", "default", "gc"]
    )
    if action == "install":
        version = chance.choice(VERSIONS[family])
        root("install", f"{family}={version}+cuda{toolkit}", "--no-verify")
        model.install(toolkit, family, version)
    elif action == "remove":
        root("remove", f"{family}+cuda{toolkit}", "--no-verify")
        model.remove(toolkit, family)
    elif action == "rollback":
        root("rollback")
        model.current = model.generations[model.current][0]
    elif action == "return":
        number = chance.choice([*model.generations, chance.randint(0, model.last + 1)])
        root("rollback", number, status=0 if number in model.generations else 3)
        model.current = number if number in model.generations else model.current
    elif action == "default":
        present = any(key[0] == toolkit for key in model.state[0])
        root("default", toolkit, status=0 if present else 3)
        model.change(model.state[0], toolkit if present else model.state[1])
    else:
        count = chance.randint(1, 6)
        root("gc", "--keep", count, "-y")
        model.collect(count)


def test_disk_database_and_model_agree(root, own_repo):
    own_repo.add(downloads.toolkit("13.1.0", ""), downloads.nccl("2.29.3"))
    chance, model = random.Random(5), Model()
    for _ in range(40 if SANITIZED else 300):
        take_step(chance, root, model)
        installed, default = model.state
        listed = [each for each in root("list")["packages"] if each["role"] == "runtime"]
        assert {
            (each["toolkit"], each["family"]): ".".join(each["upstream"].split(".")[:3])
            for each in listed
        } == installed
        on_disk = {
            (toolkit, family): path.resolve(strict=True).name.split(".so.")[1]
            for toolkit in TOOLKITS
            for family in VERSIONS
            for path in root.prefix(toolkit).glob(f"lib64/lib{family}.so")
        }
        link = root.path / "usr/local/cuda"
        assert on_disk == installed and (link.resolve().name if link.is_symlink() else None) == (
            default and f"cuda-{default}"
        )
        assert [
            name
            for name, kind in root.visible().items()
            if not (root.path / "usr/local" / name).exists()
        ] == []
        history = root("history")
        assert history["generation"] == model.current
        assert {each["generation"]: each["parent"] for each in history["generations"]} == {
            key: value[0] for key, value in model.generations.items() if key
        }
        root("check")
