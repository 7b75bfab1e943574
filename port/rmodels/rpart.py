"""A fit of R's rpart package. The help page `rpart.object` describes its parts."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from port._base.errors import counted, listing
from port.r.rds import RObject
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs, positions_of
from port.rmodels.shared.stored import Stored
from port.tabular.model import Predictor, TableModel
from port.trees.ensemble import Ensemble

if TYPE_CHECKING:
    from port.tabular.kinds.trees import Rule

_METHODS = ("class", "anova", "poisson", "exp")
_LEFT, _ABSENT, _RIGHT = 1, 2, 3  # in `csplit`, where each level goes
_USE_SURROGATES, _THEN_THE_MAJORITY = 1, 2  # the values of `usesurrogate`


@dataclass(frozen=True, eq=False)
class RpartTree(Predictor):
    """The arrays other than `walk` have an entry for each of R's nodes, in the order of its frame."""

    walk: Ensemble  # its value is the node at which a row ends, which for a row with gaps need not be a leaf
    outputs: np.ndarray  # probabilities (nodes, classes), or numbers (nodes,)
    chosen: np.ndarray  # the class. With a loss matrix it need not be the likeliest.
    rows: np.ndarray
    children: np.ndarray  # (nodes, 2), with -1 at a leaf
    tests: list[str]  # what sends a row left, in words
    improvement: np.ndarray

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.outputs[self._ends(x)]

    def choose(self, x: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        if np.array_equal(self.chosen, self.outputs.argmax(axis=1)):
            return probabilities.argmax(axis=1)
        return self.chosen[self._ends(x)]

    def _ends(self, x: np.ndarray) -> np.ndarray:
        return self.walk.sums(x.astype(np.float64, copy=False))[:, 0].astype(np.intp)

    def check(self, width: int) -> None:
        self.walk.check(width)
        nodes, ends = np.arange(len(self.outputs)), np.asarray(self.walk.value)
        in_order = (self.children > nodes[:, None]) | (self.children < 0)
        if not (in_order.all() and self.children.max() < len(nodes) and 0 <= ends.min() <= ends.max() < len(nodes)):
            raise ValueError("its tree is not well formed")

    def rules(self, model: TableModel) -> "Rule":
        from port.tabular.kinds.trees import Rule

        rules: dict[int, Rule] = {}
        for node in reversed(range(len(self.outputs))):
            if model.classes:
                outcome = f"{model.classes[self.chosen[node]]!r} ({self.outputs[node, self.chosen[node]]:.0%})"
            else:
                outcome = f"{self.outputs[node]:.6g}"
            branches = [rules.pop(child) for child in self.children[node].tolist() if child >= 0]
            test = self.tests[node] or None
            rules[node] = Rule(int(self.rows[node]), outcome, test, float(self.improvement[node]), *branches)
        return rules[0]

    def describe(self, model: TableModel) -> str:
        return f"A tree from R's rpart: {model.target}.\nFitted on {counted(self.rows[0], 'row')}.\n{self.rules(model)}"


class _Split(NamedTuple):
    feature: int
    cut: float
    below_goes_left: bool
    directions: np.ndarray | None  # for a factor, its row of `csplit`
    improvement: float


class _Step(NamedTuple):
    """A node of the `Ensemble`."""

    left: int
    right: int
    feature: int = 0
    threshold: float = 0.0
    levels_right: np.ndarray | None = None


def parts(fit: RObject) -> RFit:
    method, frame = fit["method"].item(), fit["frame"]
    if method not in _METHODS:
        raise ValueError(f"An rpart tree with the method {method!r} is not supported. These are: {listing(_METHODS)}.")
    inputs = RInputs.from_fit(fit["terms"], fit.attr("xlevels"), form="variables")
    classes = fit.attr("ylevels").strings()
    rows, children = frame["n"].integers(), _children(frame.attr("row.names"), len(frame["n"]))
    splits = _splits(fit, inputs, children[:, 0] >= 0)
    outputs, chosen = frame["yval"].numbers(), np.zeros(len(rows), np.int64)
    if classes:
        outputs, chosen = _probabilities(frame["yval2"].numbers(), len(classes)), frame["yval"].integers() - 1
    tree = RpartTree(
        _walk(splits, children, rows, fit["control"]["usesurrogate"].item()),
        outputs,
        chosen,
        rows,
        children,
        [_test(at_node[0], inputs) if at_node else "" for at_node in splits],
        np.array([at_node[0].improvement if at_node else 0.0 for at_node in splits]),
    )
    response = Response.from_terms(fit["terms"], classes)
    cuts = [(split.feature, split.cut) for at_node in splits for split in at_node if split.directions is None]
    features, numbers = np.reshape(cuts, (-1, 2)).T
    stored = Stored(frame=fit["model"], splits=(features, numbers))
    return RFit("rpart", inputs, tree, response, {"method": method}, True, stored)


def _children(row_names: RObject, count: int) -> np.ndarray:
    """R numbers the children of node n as 2n and 2n + 1. It stores the numbers 1, 2, 3 as automatic row names."""
    numbers = row_names.strings() if len(row_names) == count else range(1, count + 1)
    position_of = {int(number): position for position, number in enumerate(numbers)}
    return np.array([[position_of.get(2 * number + side, -1) for side in (0, 1)] for number in position_of])


def _probabilities(yval2: np.ndarray, classes: int) -> np.ndarray:
    """The columns are the class, its counts, its probabilities and the node's share. Unused last levels have none."""
    stored = (yval2.shape[1] - 1) // 2
    return np.pad(yval2[:, 1 + stored : 1 + 2 * stored], [(0, 0), (0, classes - stored)])


def _splits(fit: RObject, inputs: RInputs, is_split: np.ndarray) -> list[list[_Split]]:
    """For each node, its split and then its surrogates. The table has the split's competitors between them."""
    if not is_split.any():
        return [[] for _ in is_split]
    table, directions = fit["splits"], fit["csplit"].integers()
    features = positions_of(table.dimnames[0], inputs.headings)
    column = dict(zip(table.dimnames[1], table.numbers().T.tolist(), strict=True))

    def split(row: int) -> _Split:
        categories, index = column["ncat"][row], column["index"][row]
        of_levels = directions[int(index) - 1] if categories > 1 else None
        return _Split(features[row], index, categories < 0, of_levels, column["improve"][row])

    competitors, surrogates = (fit["frame"][name].integers() for name in ("ncompete", "nsurrogate"))
    lengths = is_split + competitors + surrogates
    return [
        [split(row) for row in (end - length, *range(end - count, end))] if length else []
        for end, length, count in zip(np.cumsum(lengths).tolist(), lengths.tolist(), surrogates.tolist(), strict=True)
    ]


def _walk(splits: list[list[_Split]], children: np.ndarray, rows: np.ndarray, use_surrogates: int) -> Ensemble:
    """The tree with its surrogates written out as plain tests.

    Each split becomes two steps. The first asks whether the split can decide: a missing value cannot, nor can a level
    that no training row had at this node. If it can, the second step sends the row to a child. If not, the next
    surrogate is tried. After the last, the row follows the majority if R would, and otherwise ends at this node.
    """
    if use_surrogates < _USE_SURROGATES:
        splits = [at_node[:1] for at_node in splits]
    lengths = np.array([2 * len(at_node) + 1 for at_node in splits])
    starts = np.cumsum(lengths) - lengths
    steps: list[_Step] = []
    for at_node, (left_node, right_node) in zip(splits, children.tolist(), strict=True):
        left, right = starts[left_node], starts[right_node]
        for split in at_node:
            decide, pass_on = len(steps) + 1, len(steps) + 2
            if split.directions is None:
                below, above = (left, right) if split.below_goes_left else (right, left)
                steps.append(_Step(decide, pass_on, split.feature, np.inf))
                steps.append(_Step(below, above, split.feature, np.nextafter(split.cut, -np.inf)))
            else:
                steps.append(_Step(decide, pass_on, split.feature, levels_right=split.directions == _ABSENT))
                steps.append(_Step(left, right, split.feature, levels_right=split.directions == _RIGHT))
        last = len(steps)
        if at_node and use_surrogates >= _THEN_THE_MAJORITY and rows[left_node] != rows[right_node]:
            last = left if rows[left_node] > rows[right_node] else right
        steps.append(_Step(last, last))
    return _ensemble(steps, np.repeat(np.arange(len(splits)), lengths))


def _ensemble(steps: list[_Step], node_of_step: np.ndarray) -> Ensemble:
    left, right, feature, threshold, levels_right = zip(*steps, strict=True)
    by_set = [position for position, levels in enumerate(levels_right) if levels is not None]
    level_set = level_sets = None
    if by_set:
        level_set = np.full(len(steps), -1)
        level_set[by_set] = np.arange(len(by_set))
        level_sets = np.pad([levels_right[position] for position in by_set], [(0, 0), (1, 0)])  # levels count from 1
    return Ensemble(
        roots=np.zeros(1, int),
        children=np.column_stack([left, right]),
        feature=np.array(feature),
        threshold=np.array(threshold),
        missing_right=np.ones(len(steps), bool),
        value=node_of_step[:, None].astype(np.float64),
        start=np.zeros(1),
        level_set=level_set,
        level_sets=level_sets,
    )


def _test(split: _Split, inputs: RInputs) -> str:
    name = inputs.headings[split.feature]
    if split.directions is None:
        return f"{name} {'<' if split.below_goes_left else '>='} {split.cut:.7g}"
    levels = zip(inputs.levels[name] or (), split.directions, strict=False)
    return f"{name} is in {listing(level for level, direction in levels if direction == _LEFT)}"
