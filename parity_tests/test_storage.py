"""The model file."""

import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import port
from parity_tests.fixtures.make import FOLDER, outputs
from parity_tests.support import python_without, write
from port._base import storage
from port.parity.course import recording

VERSIONS = sorted(FOLDER.glob("version_*"))
SAMPLES = [
    VERSIONS[0] / f"{name}.nnport" for name in ("sequential", "network_spend", "tree_buys", "boosted_band", "recording")
]


@pytest.mark.parametrize("folder", VERSIONS, ids=lambda folder: folder.name)
def test_files_of_every_format_version_still_open(folder):
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        np.testing.assert_allclose(outputs(port.load(folder / f"{name}.nnport"), folder), expected, rtol=1e-5)
    assert port.parity.check(against=folder / "recording.nnport").passed


def test_a_saved_model_needs_only_numpy_and_pandas():
    code = f"""import port, pathlib
for path in pathlib.Path({str(VERSIONS[0])!r}).glob("*_*.nnport"):
    print(len(port.load(path).predict(path.with_name("rows.csv"))))"""
    done = python_without(["sklearn", "xgboost", "scipy", "rpy2", "matplotlib", "jinja2", "tqdm", "rdata"], code)
    assert done.stdout.split() == ["12"] * 15, done.stderr


def rewritten(path, change):
    """The file, with `change` applied to its JSON."""
    content = io.BytesIO()
    with zipfile.ZipFile(path) as old, zipfile.ZipFile(content, "w") as new:
        header = json.loads(old.read("content.json"))
        change(header)
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "content.json" else old.read(name))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLES[0].read_bytes()[:-30], "cut short"),
        (b"", "not a file that nnport saved"),
        (pickle.dumps({"a": 1}), "not a file that nnport saved"),
        (rewritten(SAMPLES[0], lambda header: header.update(version=99)), "format version 99.*Upgrade"),
        (SAMPLES[-1].read_bytes(), "holds a parity recording"),
    ],
    ids=range(5),
)
def test_a_file_that_is_not_a_model_gets_a_clear_error(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        port.load(write(tmp_path / "m", content))


def test_a_file_past_the_limit_is_neither_read_nor_written(tmp_path, monkeypatch):
    model = port.load(SAMPLES[0])
    monkeypatch.setattr(storage, "MAX_UNPACKED_BYTES", 1000)
    for action in (lambda: port.load(SAMPLES[0]), lambda: model.save(tmp_path / "m")):
        with pytest.raises(ValueError, match="limit"):
            action()
    assert not list(tmp_path.iterdir())


@pytest.mark.posix
def test_saving_again_keeps_a_files_permissions(tmp_path):
    path = write(tmp_path / "m", "old")
    path.chmod(0o600)
    port.load(SAMPLES[0]).save(path)
    assert path.stat().st_mode & 0o777 == 0o600 and port.load(path).history.history["loss"]


def opens_or_is_refused(path, sample):
    try:
        found = recording.read(path) if sample == SAMPLES[-1] else port.load(path)
    except ValueError as error:
        return str(path) in str(error)
    return found is not None


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(SAMPLES), st.data())
def test_any_damaged_byte_opens_or_is_refused(tmp_path, sample, data):
    content = bytearray(sample.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    assert opens_or_is_refused(write(tmp_path / "m", bytes(content)), sample)


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(SAMPLES), st.data())
def test_any_changed_field_opens_or_is_refused(tmp_path, sample, data):
    def change(node):
        key = data.draw(st.sampled_from(list(node) if isinstance(node, dict) else range(len(node))))
        if isinstance(node[key], dict | list) and node[key] and data.draw(st.integers(0, 5)):
            return change(node[key])
        node[key] = data.draw(st.sampled_from([None, -1, 0, 2.5, 10**6, "x", [], {}, [1, 2]]))

    assert opens_or_is_refused(
        write(tmp_path / "m", rewritten(sample, lambda header: change(header["content"]))), sample
    )
