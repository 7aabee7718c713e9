"""Runs the built tools, and looks at what they leave behind."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PKGTOOL_BUILD", SOURCE / "build")).resolve()
UNPACKED = SOURCE / "build/unpacked"  # the distribution's packages that must not be installed
JUDGES = SOURCE / "build/conda/judges"  # conda-forge's, for the tests of a release
UV = SOURCE / "build/conda/uv/bin"
EARLIER_RELEASES = {"1fa30b0": "first-release", "db405a4": "second-release"}
SANITIZED = "SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
KINDS = [
    None,
    "system",
    "usage",
    "unsatisfiable",
    "trust",
    "verification",
    "input",
    "busy",
    "incomplete",
    "reboot",
]


def commit_seed():
    """Differs from commit to commit, so that sampled sweeps come to cover every point."""
    head = (
        run("git", "-C", SOURCE, "rev-parse", "HEAD", status=None).stdout
        if shutil.which("git")
        else ""
    )
    return int(os.environ.get("PKGTOOL_SWEEP_SEED") or int(head[:8] or "0", 16))


def need(program):
    path = shutil.which(program, path=os.environ["PATH"] + f":/sbin:/usr/sbin:{UNPACKED}/usr/sbin")
    return path or pytest.skip(f"{program} is not installed")


def run(*command, status=0, env=None, **options):
    options.setdefault("stdin", None if "input" in options else subprocess.DEVNULL)
    environment = {**os.environ, **(env or {})}  # None removes a variable
    result = subprocess.run(
        [str(word) for word in command],
        capture_output=True,
        text=True,
        env={name: value for name, value in environment.items() if value is not None},
        **options,
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


class Answer(dict):
    """A tool's JSON object, with what it wrote to stderr."""

    stderr = ""

    def names(self, field):
        return sorted(package["name"] for package in self[field])

    def stages(self):
        return {check["stage"]: check["status"] for check in self["verification"]["checks"]}


def earlier_release(commit):
    """The option with which a tool runs as it was released then."""
    folder = SOURCE / "build" / EARLIER_RELEASES[commit]
    if not (folder / "bin/pkgtool").exists():
        pytest.skip(f"{commit} is not built; ./dev test does that in a git checkout")
    return {"build": folder}


def first_release():
    return earlier_release("1fa30b0")


def tool(name, *arguments, status=0, build=BUILD, **options):
    result = run(build / "bin" / name, "--json", *arguments, status=status, **options)
    answer = Answer(json.loads(result.stdout))
    answer.stderr = result.stderr
    assert answer.get("error", {}).get("kind") == KINDS[result.returncode]
    assert not result.returncode or answer["error"]["hint"], "an error must say what to do next"
    return answer


def builder(*arguments, **options):
    return tool("repo-builder", *arguments, **options)


def snapshot(folder, skip=()):
    """Every name below a folder, with its link text or its mode and hash."""
    found = {}
    for parent, directories, files in os.walk(folder):
        directories[:] = [name for name in directories if name not in skip]
        for path in (Path(parent) / name for name in directories + files):
            if path.is_symlink():
                content = os.readlink(path)
            elif path.is_dir():
                content = "directory"
            else:
                content = (path.stat().st_mode, hashlib.sha256(path.read_bytes()).hexdigest())
            found[str(path.relative_to(folder))] = content
    return found


def preloaded(**settings):
    """The environment for tests/programs/faults.c and recorder.c."""
    return {
        "LD_PRELOAD": str(BUILD / "tests/libfaults.so"),
        **{name: str(value) for name, value in settings.items()},
    }


def flip_byte(path, position=None):
    data = bytearray(path.read_bytes())
    data[len(data) // 2 if position is None else position] ^= 1
    path.chmod(0o644)
    path.write_bytes(data)


class Repo:
    def __init__(self, path):
        self.path = path

    def add(self, *inputs, **options):
        """Each input is a path, a flag or a Download."""
        folder = self.path.parent / f"{self.path.name}-inputs"
        paths = [each.save(folder) if hasattr(each, "save") else each for each in inputs]
        answer = builder("add", self.path, *paths, **options)
        self.fingerprint = answer.get("fingerprint", getattr(self, "fingerprint", None))
        return answer

    def copy(self, path):
        other = Repo(shutil.copytree(self.path, path))
        other.fingerprint = self.fingerprint
        return other

    def pool(self):
        return snapshot(self.path / "pool")


class Root:
    """A scratch --root. Calling it runs pkgtool there."""

    def __init__(self, path, *repos, **options):
        self.path = path
        for number, repo in enumerate(repos):
            self(
                "repo",
                "add",
                f"repo{number}",
                repo.path,
                "--fingerprint",
                repo.fingerprint,
                **options,
            )

    def __call__(self, *arguments, **options):
        return tool("pkgtool", "--root", self.path, *arguments, **options)

    def text(self, *arguments, **options):
        return run(BUILD / "bin/pkgtool", "--root", self.path, *arguments, **options)

    def prefix(self, toolkit="13.0"):
        return self.path / f"usr/local/cuda-{toolkit}"

    def visible(self):
        return snapshot(self.path / "usr/local", skip=[".pkgtool"])

    def loads(self, library="libcudnn.so", toolkit="13.0", search=True):
        """The version that an application gets. No CUDA library may come from elsewhere."""
        directory = self.prefix(toolkit) / "lib64"
        environment = {"LD_LIBRARY_PATH": str(directory) if search else ""}
        version, *mapped = run(
            BUILD / "tests/open-library", directory / library, env=environment
        ).stdout.splitlines()
        cuda = [
            path for path in mapped if Path(path).name.startswith(("libcu", "libnccl", "libnv"))
        ]
        assert cuda and all(path.startswith(str(self.path)) for path in cuda), cuda
        return int(version)

    def cache(self):
        return run(need("ldconfig"), "-r", self.path, "-p").stdout


def profile(folder, gpus=(), **facts):
    """Writes a profile; each GPU is (name, capability)."""
    facts["gpus"] = [{"name": name, "compute_capability": capability} for name, capability in gpus]
    (folder / "profile.json").write_text(json.dumps(facts))
    return ["--profile", folder / "profile.json"]


def apt_system(scratch, source_line):
    """The environment in which the real apt and dpkg work under scratch/."""
    for directory in (
        "etc/apt/preferences.d",
        "etc/apt/apt.conf.d",
        "etc/apt/sources.list.d",
        "var/lib/apt/lists/partial",
        "var/cache/apt/archives/partial",
        "var/lib/dpkg/info",
        "var/lib/dpkg/updates",
        "var/log/apt",
    ):
        (scratch / directory).mkdir(parents=True, exist_ok=True)
    (scratch / "var/lib/dpkg/status").touch()
    (scratch / "etc/apt/sources.list").write_text(source_line + "\n")
    (scratch / "apt.conf").write_text(
        f'Dir "{scratch}"; Dir::State::status "{scratch}/var/lib/dpkg/status";\n'
        f'Dir::Bin::dpkg "{need("dpkg")}"; APT::Sandbox::User "root";\n'
        f'DPkg::Options {{ "--root={scratch}"; "--force-not-root"; "--log=/dev/null"; }};\n'
    )
    return {"APT_CONFIG": str(scratch / "apt.conf")}


def apt_install(scratch, source_line, *packages):
    """Returns everything that apt and dpkg said."""
    environment, said = apt_system(scratch, source_line), ""
    for command in (["update"], ["install", "-y", *packages]):
        result = run(need("apt-get"), *command, env=environment)
        said += result.stdout + result.stderr
    return said
