"""A report hides whole names, and nothing but names."""

import pytest

from tests.support.tools import Root


def report(tmp_path, user, path):
    env = {"USER": user, "LOGNAME": user, "HOME": f"/home/{user}", "LD_LIBRARY_PATH": path}
    Root(tmp_path / "root")("doctor", "--report", tmp_path / "report", env=env, status=None)
    return (tmp_path / "report").read_text()


def test_whole_names_go(tmp_path):
    places = {
        "/home/john/lib": "~/lib",
        "/home/john.doe/lib": "/home/USER/lib",
        "/scratch/john.doe/x": "/scratch/USER/x",
        "/home/mary-ann/work": "/home/USER/work",
        "/home/CORP/carol/lib": "/home/DOMAIN/USER/lib",
        "/home/example.com/dave": "/home/DOMAIN/USER",
        "/data/carol/lib": "/data/USER/lib",
        "/nfs/home2/erin@example.com/lib": "/nfs/home2/USER/lib",
        "/home/12345/lib": "/home/USER/lib",
    }
    text = report(tmp_path, "john", ":".join(places))
    assert f"LD_LIBRARY_PATH={':'.join(places.values())}\n" in text


@pytest.mark.slow
@pytest.mark.parametrize("user", ["nvidia", "cuda", "cudnn", "driver", "lib"])
def test_a_user_with_a_common_name_garbles_nothing(tmp_path, user):
    path = "/usr/local/cuda/lib64:/opt/nvidia/cudnn/lib:/srv/driver"
    assert report(tmp_path, user, path) == report(tmp_path, "zebedee", path)
    assert "=~/x:/old/home/USER/x\n" in report(tmp_path, user, f"/home/{user}/x:/old/home/{user}/x")
