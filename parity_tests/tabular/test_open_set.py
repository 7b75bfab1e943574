"""A model that nnport has never heard of: one class for each half, and a line for each in the registry."""

import copy
import io
import json
import zipfile
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import port
from parity_tests.support import write
from parity_tests.support.tables import KINDS, for_target
from port._base import registry
from port.columns.table import as_table
from port.tabular import TableModel
from port.tabular.model import Encoder, Predictor
from port.tabular.target import ExactTarget

pytestmark = pytest.mark.filterwarnings("ignore::port.Notice")


@dataclass(frozen=True)
class OneColumn(Encoder):
    name: str

    @property
    def columns(self):
        return [self.name]

    headings = columns

    def open(self, table, target, as_text, reading):
        return as_table(table, as_text=[target, *as_text])

    def read(self, table):
        return [table.named(self.name).cells.to_numpy(float)]

    def matrix(self, values):
        return values[0][:, None]


@dataclass(frozen=True)
class Cautious(Predictor):
    """The input is the probability of the second class, which is chosen from `cutoff` up."""

    cutoff: float

    def predict(self, x):
        return np.hstack([1 - x, x])

    def choose(self, x, probabilities):
        return (x[:, 0] >= self.cutoff).astype(int)

    def attributes(self):
        return ("cutoff",)

    def describe(self, model):
        return "a cautious model"


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    for part in (OneColumn, Cautious):
        monkeypatch.setitem(registry.CLASSES, part.__name__, f"{__name__}.{part.__name__}")


TABLE = pd.DataFrame({"p": [0.1, 0.3, np.nan, 0.9, 0.25], "y": ["a", "A", "a", "A", "a"]})


def cautious(target="y"):
    return TableModel("cautious", ExactTarget(target, ["a", "A"], 1), OneColumn("p"), Cautious(0.2))


def test_it_is_saved_printed_and_decides_in_its_own_way(tmp_path):
    cautious().save(tmp_path / "m")
    model = port.load(tmp_path / "m")
    assert (str(model), model.cutoff) == ("a cautious model", 0.2) and not hasattr(model, "network")
    assert model.predict(TABLE).tolist() == ["a", "A", None, "A", "A"]


def test_evaluate_uses_its_decisions_and_leaves_out_rows_without_one():
    with pytest.warns(port.Notice, match="Left out 1 row with no prediction, the first on row 2"):
        evaluation = port.evaluate(cautious(), TABLE)
    assert (evaluation.rows, evaluation.scores["accuracy"], evaluation.guessing["accuracy"]) == (4, 0.75, 0.5)
    assert "does not remember" in str(port.report.evaluation_report(evaluation))


def test_a_logical_column_matches_classes_that_r_gives_as_numbers():
    target = ExactTarget("y", [0, 1], 1)
    assert target.truth_in(as_table(pd.DataFrame({"y": [True, False]})))[1].tolist() == [1, 0]


def test_the_commands_take_it(nnport, tmp_path):
    cautious("").save(tmp_path / "m")
    files = tmp_path / "m", write(tmp_path / "t.csv", TABLE.to_csv(index=False))
    assert nnport("predict", *files)[1].splitlines()[2:4] == ["A,0.7,0.3", ",,"]
    assert set(json.loads(nnport("predict", *files, "--json")[1])[2].values()) == {None}
    assert "--target" in nnport("evaluate", *files)[2]
    assert json.loads(nnport("evaluate", *files, "--target", "y", "--json")[1])["scores"]["accuracy"] == 0.75


def places(value, path=()):
    """The path of every value in some JSON, with only the first item of each list."""
    yield path
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else [0]:
            yield from places(value[key], (*path, key))


def rewritten(original, path, value):
    content = io.BytesIO()
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(content, "w") as new:
        parent = header = json.loads(old.read("content.json"))
        for key in path[:-1]:
            parent = parent[key]
        parent[path[-1]] = copy.deepcopy(value)
        for name in old.namelist():
            new.writestr(name, json.dumps(header) if name == "content.json" else old.read(name))
    return content.getvalue()


@pytest.mark.parametrize("tag", ["os.system", "port.tabular.model.TableModel", "blueprint"])
def test_a_file_can_name_only_a_registered_class_of_the_right_sort(tmp_path, tag):
    cautious().save(tmp_path / "m")
    with pytest.raises(ValueError, match=tag):
        port.load(write(tmp_path / "bad", rewritten(tmp_path / "m", ("content", "predictor", "tag"), tag)))


@pytest.mark.parametrize(("kind", "target"), list(zip(KINDS, ["spend", "buys", "buys", "band", "spend"], strict=True)))
def test_a_field_of_the_wrong_type_is_a_value_error_or_does_no_harm(tmp_path, kind, target):
    table = for_target(target, 40)
    few = {"trees": 2} if kind in ("forest", "boosted") else {}
    port.fit(table, target, kind=kind, **few).save(tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        paths = list(places(json.loads(archive.read("content.json"))["content"], ("content",)))
    refused, escaped = 0, []
    for path in paths:
        for value in ("text", None, [[]], 7.5):
            try:
                model = port.load(write(tmp_path / "bad", rewritten(tmp_path / "m", path, value)))
                str(model), model.predict(table[:2]), str(port.report.evaluation_report(port.evaluate(model, table)))
            except ValueError:
                refused += 1
            except Exception as error:
                escaped.append((path, value, repr(error)))
    assert escaped == [] and refused > 2 * len(paths)
