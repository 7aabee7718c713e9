import hashlib
import itertools
import json

import pytest

from fixtures import downloads
from fixtures.containers import below
from tests.tools import Root, builder, flip_byte
from tests.web import cutting


def leaf(folder, component, download):
    path = download.save(folder / component / "linux-x86_64")
    return {
        "relative_path": str(path.relative_to(folder)),
        "sha256": hashlib.sha256(download.data).hexdigest(),
        "size": str(len(download.data)),
    }


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A mirror in NVIDIA's layout."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    cuda, cudnn = tmp_path / "site/cuda/redist", tmp_path / "site/cudnn/redist"
    manifest = {"release_label": "13.0.2"}
    for component, name, version in [
        ("cuda_cudart", "cudart", "13.0.96"),
        ("cuda_nvrtc", "nvrtc", "13.0.88"),
        ("libcublas", "cublas", "13.1.0.3"),
        ("nvidia_driver", "cudart", "580.95.05"),
        ("nsight_compute", "cudart", "2025.3.1.4"),
    ]:
        tree = below("lib", downloads.toolkit_library(name, "13.0.2"))
        archive = downloads.archive(f"{component}-linux-x86_64-{version}-archive", tree)
        manifest[component] = {"version": version, "linux-x86_64": leaf(cuda, component, archive)}
    (cuda / "redistrib_13.0.2.json").write_text(json.dumps(manifest))
    for version in ("9.9.0.52", "9.18.1.3"):
        builds = {
            f"cuda{major}": leaf(cudnn, "cudnn", downloads.cudnn(version, major))
            for major in ("12", "13")
        }
        entry = {"version": version, "cuda_variant": ["12", "13"], "linux-x86_64": builds}
        label = version.rsplit(".", 1)[0]
        (cudnn / f"redistrib_{label}.json").write_text(
            json.dumps({"release_date": "", "cudnn": entry})
        )
    return tmp_path / "site"


def fetch(repo, url, *arguments, **options):
    answer = builder("fetch", repo.path, "--from", url, *arguments, **options)
    repo.fingerprint = answer.get("fingerprint")
    return answer


def test_fetch_then_install(web, site, repo, tmp_path):
    pins = ["cuda=13.0", "cudnn=9.18.1+cuda13.0"]
    added = fetch(repo, f"{web.secure_url}/site", *pins, "--ca-file", web.certificate)
    assert {"libcublas-13.0", "cuda-cudart-13.0", "cudnn9-runtime"} <= set(added.names("added"))
    assert not [
        line
        for line in web.log()
        if "nvidia_driver" in line or "nsight" in line or "_cuda12" in line
    ]
    assert not list((tmp_path / "cache/repo-builder").iterdir())
    root = Root(tmp_path / "root", repo)
    root("install", *pins)
    assert root.loads() == 91801
    assert fetch(repo, f"{web.url}/site", *pins)["added"] == []
    assert not [line for line in web.log() if "archive" in line]


@pytest.mark.parametrize(
    "place, pin, version",
    [
        ("site", "cudnn+cuda13", "9.18.1.3-1+cuda13"),
        ("site", "cudnn<9.10+cuda12.8", "9.9.0.52-1+cuda12"),
        ("unlisted/site", "cudnn=9.9.0.52+cuda13", "9.9.0.52-1+cuda13"),
        ("site/cudnn/redist/", "cudnn=9.18+cuda13", "9.18.1.3-1+cuda13"),
        ("site/cudnn/redist/redistrib_9.9.0.json", "cudnn+cuda13", "9.9.0.52-1+cuda13"),
        ("site", "libcublas+cuda13.0", "13.1.0.3-1+archive"),
    ],
)
def test_which_archive_a_pin_means(web, site, repo, place, pin, version):
    assert {each["version"] for each in fetch(repo, f"{web.url}/{place}", pin)["added"]} == {
        version
    }


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["cudnn=9.18.1"], "+cuda12 and +cuda13"),
        (["cudnn=9.1+cuda13"], "it has 9.18.1, 9.9.0"),
        (["cudnn=9.18.1.4+cuda13"], "has no cudnn=9.18.1.4"),
        (["cudnn+cuda13", "--arch", "aarch64"], "for aarch64"),
        (["emacs"], "not among"),
    ],
)
def test_refusals(web, site, repo, arguments, words):
    assert words in fetch(repo, f"{web.url}/site", *arguments, status=3).stderr
    assert not repo.path.exists()


def test_a_later_run_resumes(web, site, repo):
    with cutting(web, "archive", itertools.chain([2000], itertools.repeat(0))) as url:
        fetch(repo, f"{url}/site", "cudnn+cuda13", status=1)
    web.log()
    fetch(repo, f"{web.url}/site", "cudnn+cuda13")
    assert [line[:3] for line in web.log() if "archive" in line] == ["206"]


def test_a_spoilt_leftover_gets_a_fresh_start(web, site, repo, tmp_path):
    [archive] = site.glob("cudnn/redist/cudnn/*/*9.18*cuda13*")
    leftover = tmp_path / "cache/repo-builder" / hashlib.sha256(archive.read_bytes()).hexdigest()
    downloads.Download(archive.name, b"junk").save(leftover)
    assert fetch(repo, f"{web.url}/site", "cudnn+cuda13")["added"]


def test_wrong_content(web, site, repo):
    flip_byte(next(site.glob("cudnn/redist/cudnn/*/*9.18*cuda13*")))
    assert "does not match" in fetch(repo, f"{web.url}/site", "cudnn+cuda13", status=4).stderr
    manifest = site / "cudnn/redist/redistrib_9.18.1.json"
    for text in (manifest.read_text().replace('"cudnn/', '"../'), "<html>"):
        manifest.write_text(text)
        fetch(repo, f"{web.url}/site", "cudnn+cuda13", status=6)
    assert not repo.path.exists()
