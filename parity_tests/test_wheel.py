import os
import zipfile

from hatchling.builders.wheel import WheelBuilder

from parity_tests.support import ROOT, python


def test_the_wheel_works_away_from_the_clone(tmp_path):
    [wheel] = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    assert (
        str(tmp_path) in python("-c", "from port._base.files import bundled; print(bundled('data'))", **options).stdout
    )
    assert "Sensitivity" in python("-m", "port", "course", "--iters", 500, **options).stdout
    assert "PASSED" in python("-m", "port", "parity", "--iters", 1000, **options).stdout
