"""caret's `preProcess`: learnt from a matrix or read from a saved object, and applied in caret's order."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from port._base.errors import listing
from port.r.formula.syntax import Expression, FormulaCall
from port.r.rds import RObject
from port.r.standardize import centre_and_spread
from port.rmodels.shared.inputs import positions_of

METHODS = ("zv", "nzv", "center", "scale", "range", "medianImpute", "pca")

# caret's defaults: thresh, freqCut, uniqueCut and rangeBounds.
_VARIANCE_KEPT = 0.95
_FREQUENCY_RATIO = 95 / 5
_UNIQUE_PERCENT = 10
_RANGE_BOUNDS = (0, 1)


@dataclass(frozen=True, eq=False)
class PreProcess:
    """Some columns are kept, then rescaled, then imputed, and then replaced by their principal components."""

    methods: list[str]
    kept: list[int]  # positions among the columns that it is given. The arrays have an entry for each of these.
    names: list[str]  # of the kept columns
    # A value becomes (value - subtract) / divide * stretch + shift. Only `range` uses the last two.
    subtract: np.ndarray
    divide: np.ndarray
    stretch: np.ndarray
    shift: np.ndarray
    medians: np.ndarray  # after rescaling; NaN for a column that is not imputed
    rotated: list[int]  # positions among the kept columns
    rotation: np.ndarray  # (rotated, components)

    @classmethod
    def keeping(cls, methods: Sequence[str], kept: list[int], names: Sequence[str]) -> "PreProcess":
        """One that only selects columns. Its arrays are new, so that the caller can fill them in."""
        arrays = (np.full(len(kept), neutral) for neutral in (0.0, 1.0, 1.0, 0.0, np.nan))
        subtract, divide, stretch, shift, medians = arrays
        kept_names = [names[position] for position in kept]
        return cls(list(methods), kept, kept_names, subtract, divide, stretch, shift, medians, [], np.empty((0, 0)))

    @property
    def headings(self) -> list[str]:
        """The names of the columns that `apply` gives."""
        components = [f"PC{number + 1}" for number in range(self.rotation.shape[1])]
        return [name for position, name in enumerate(self.names) if position not in self.rotated] + components

    def apply(self, x: np.ndarray) -> np.ndarray:
        """The processed matrix (rows, headings)."""
        result = x[:, self.kept].astype(np.float64, copy=False)
        with np.errstate(all="ignore"):
            result -= self.subtract
            result /= self.divide
            if "range" in self.methods:
                result *= self.stretch
                result += self.shift
            if "medianImpute" in self.methods:
                np.copyto(result, self.medians, where=np.isnan(result))
            if not self.rotated:
                return result
            return np.hstack([np.delete(result, self.rotated, axis=1), result[:, self.rotated] @ self.rotation])

    def applied_to(self, name: str, value: Expression) -> Expression:
        """How it rescales the column `name`, as an expression of `value`."""
        at = self.names.index(name)
        for operator, numbers in zip("-/*+", (self.subtract, self.divide, self.stretch, self.shift), strict=True):
            if numbers[at] != (operator in "/*"):
                value = FormulaCall.of("(", FormulaCall.of(operator, value, float(numbers[at])))
        return value

    def only(self, headings: Collection[str]) -> "PreProcess":
        """The step for a matrix of just those of its kept columns that some of its headings need."""
        has_components = any(name in headings for name in self.headings if name not in self.names)
        used = [
            at for at, name in enumerate(self.names) if (has_components if at in self.rotated else name in headings)
        ]
        arrays = (values[used] for values in (self.subtract, self.divide, self.stretch, self.shift, self.medians))
        subtract, divide, stretch, shift, medians = arrays
        rotation = (
            ([used.index(at) for at in self.rotated], self.rotation) if has_components else ([], np.empty((0, 0)))
        )
        names = [self.names[at] for at in used]
        return PreProcess(
            self.methods, list(range(len(used))), names, subtract, divide, stretch, shift, medians, *rotation
        )

    @classmethod
    def from_saved(cls, saved: RObject, names: Sequence[str]) -> "PreProcess":
        """A saved `preProcess` object, for a matrix with the columns `names`."""
        columns = {method: listed.strings() for method, listed in saved["method"].items() if method != "ignore"}
        removed = columns.pop("remove", [])
        check_methods(columns)
        step = cls.keeping(list(columns), [at for at, name in enumerate(names) if name not in removed], names)

        def positions(method: str) -> list[int]:
            return positions_of(columns[method], step.names)

        def values(element: str, method: str) -> np.ndarray:
            return saved[element].numbers()[positions_of(columns[method], saved[element].names)]

        if "center" in columns:
            step.subtract[positions("center")] = values("mean", "center")
        if "scale" in columns:
            step.divide[positions("scale")] = values("std", "scale")
        if "range" in columns:
            ranges = saved["ranges"].numbers()[:, positions_of(columns["range"], saved["ranges"].dimnames[1])]
            step._set_range(positions("range"), ranges, saved["rangeBounds"].numbers().tolist() or _RANGE_BOUNDS)
        if "medianImpute" in columns:
            step.medians[positions("medianImpute")] = values("median", "medianImpute")
        if "pca" in columns:
            return replace(step, rotated=positions("pca"), rotation=saved["rotation"].numbers())
        return step

    @classmethod
    def learn(cls, x: np.ndarray, names: Sequence[str], methods: Sequence[str]) -> "PreProcess":
        """What `preProcess(x, methods)` learns, with caret's defaults. NaN is a missing value."""
        check_methods(methods)
        if "range" in methods and ("center" in methods or "scale" in methods):
            raise ValueError("pre_process has 'range' beside 'center' or 'scale'. As in caret, choose one way.")
        kept = list(range(len(names)))
        if "zv" in methods:
            kept = [position for position in kept if not _is_constant(x[:, position])]
        if "nzv" in methods:
            kept = [position for position in kept if not _is_nearly_constant(x[:, position])]
        if not kept:
            raise ValueError("Every column is constant or nearly so, and pre_process would remove them all.")
        wanted = [method for method in methods if method != "pca" or len(names) > 1]
        if "pca" in wanted and "range" not in wanted:
            wanted = list(dict.fromkeys([*wanted, "center", "scale"]))
        step, columns = cls.keeping(wanted, kept, names), x[:, kept]
        if "center" in wanted or "scale" in wanted:
            means, spreads = np.array([centre_and_spread(column) for column in columns.T]).T
            if "center" in wanted:
                step.subtract[:] = means
            if "scale" in wanted:
                step.divide[spreads > 0] = spreads[spreads > 0]
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of a column with no values
            if "range" in wanted:
                ranges = np.array([np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)])
                varying = np.flatnonzero(ranges[1] > ranges[0]).tolist()
                step._set_range(varying, ranges[:, varying], _RANGE_BOUNDS)
            if "medianImpute" in wanted:
                step.medians[:] = np.nan_to_num(np.nanmedian(step.apply(x), axis=0))
        if "pca" in wanted:
            complete = ~np.isnan(columns).any(axis=1)  # imputed rows take no part
            rotation = _principal_axes(step.apply(x[complete]), step.names)
            return replace(step, rotated=list(range(len(kept))), rotation=rotation)
        return step

    @classmethod
    def learn_except(
        cls, x: np.ndarray, names: Sequence[str], methods: Sequence[str], ignored: Collection[int]
    ) -> "PreProcess":
        """What `learn` gives for the other columns. Those at the positions `ignored` pass through unchanged."""
        if not ignored:
            return cls.learn(x, names, methods)
        others = [position for position in range(len(names)) if position not in ignored]
        if not others:
            raise ValueError("x has no column of numbers for pre_process to work on. Leave it out, or use a formula.")
        inner = cls.learn(x[:, others], [names[position] for position in others], methods)
        processed = [others[position] for position in inner.kept]
        step = cls.keeping(inner.methods, sorted([*processed, *ignored]), names)
        places = np.searchsorted(step.kept, processed)
        step.subtract[places], step.divide[places], step.medians[places] = inner.subtract, inner.divide, inner.medians
        step.stretch[places], step.shift[places] = inner.stretch, inner.shift
        return replace(step, rotated=places[inner.rotated].tolist(), rotation=inner.rotation)

    def _set_range(self, positions: list[int], ranges: np.ndarray, bounds: Sequence[float]) -> None:
        self.subtract[positions], self.divide[positions] = ranges[0], ranges[1] - ranges[0]
        self.shift[positions], self.stretch[positions] = bounds[0], bounds[1] - bounds[0]


def processed_columns(saved: RObject) -> list[str]:
    """The columns that a saved `preProcess` changes, in the table's order as far as it shows that."""
    lists = [columns.strings() for method, columns in saved["method"].items() if method not in ("ignore", "remove")]
    return list(dict.fromkeys(name for columns in sorted(lists, key=len, reverse=True) for name in columns))


def check_methods(methods: Collection[str]) -> None:
    if unknown := [method for method in methods if method not in METHODS]:
        raise ValueError(
            f"caret's preprocessing by {listing(unknown)} is not supported. The methods that are: {listing(METHODS)}."
        )


def _is_constant(column: np.ndarray) -> bool:
    return len(np.unique(column[~np.isnan(column)])) < 2


def _is_nearly_constant(column: np.ndarray) -> bool:
    """caret's `nearZeroVar`: one value is far commoner than the next, and there are few different ones."""
    counts = np.sort(np.unique(column[~np.isnan(column)], return_counts=True)[1])
    if len(counts) < 2:
        return True
    return bool(counts[-1] / counts[-2] > _FREQUENCY_RATIO and 100 * len(counts) / len(column) <= _UNIQUE_PERCENT)


def _principal_axes(x: np.ndarray, names: list[str]) -> np.ndarray:
    """Of the standardised rows: enough axes to hold most of the variance, and at least two."""
    means, spreads = np.array([centre_and_spread(column) for column in x.T]).T
    if constant := [name for name, spread in zip(names, spreads, strict=True) if not spread > 0]:
        raise ValueError(f"'pca' cannot scale {listing(constant)}, which is constant. Add 'zv' to pre_process.")
    _, lengths, axes = np.linalg.svd((x - means) / spreads, full_matrices=False)
    shares = np.cumsum(lengths**2 / np.sum(lengths**2))
    count = max(2, int(np.argmax(shares > _VARIANCE_KEPT)) + 1)
    return axes[:count].T
