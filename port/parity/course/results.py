"""What a parity check found."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from port.parity.course.terms import Drift, Provenance, Run, Settings


@dataclass(frozen=True)
class Divergence:
    """The first output on which the two sides differ by more than rounding can explain."""

    function: str
    quantity: str
    iteration: int
    cell: tuple[int, ...] | None  # counted from 1, as in R
    r_value: float | str  # text where the shapes differ
    python_value: float | str
    remark: str = ""


class Row(NamedTuple):
    quantity: str
    error: float
    tolerance: float

    @property
    def within(self) -> bool:
        return self.error <= self.tolerance


@dataclass(frozen=True)
class Result:
    """One seed's comparison."""

    settings: Settings
    source: str  # "live" or "recorded"
    provenance: Provenance
    rows: tuple[Row, ...]
    first_divergence: Divergence | None
    sensitive: bool
    steps_compared: int
    matching: Settings | None  # other corrections, with which the first steps do agree
    r: Run = field(repr=False, compare=False)
    python: Run = field(repr=False, compare=False)
    drift: Drift = field(repr=False, compare=False)
    sensitivity: Drift | None = field(repr=False, compare=False)

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def passed(self) -> bool:
        return self.first_divergence is None

    @property
    def max_cost_error(self) -> float:
        return float(self.drift.costs.max())

    @property
    def max_prediction_error(self) -> float:
        return self.drift.predictions

    def to_dict(self) -> dict[str, Any]:
        return {
            "seed": self.seed,
            "passed": self.passed,
            "source": self.source,
            "sensitive": self.sensitive,
            "max_cost_error": self.max_cost_error,
            "max_prediction_error": self.max_prediction_error,
            "max_weight_error": self.drift.weights,
            "first_divergence": self.first_divergence and asdict(self.first_divergence),
            "matching_flags": self.matching and self.matching.flags.split(),
            "steps_compared": self.steps_compared,
            "differing_bits": next((int(row.error) for row in self.rows if row.quantity == "differing bits"), None),
            "matprod": "internal" if self.settings.exact else "default",
            "settings": asdict(self.settings),
            "r": asdict(self.provenance),
        }


@dataclass(frozen=True, repr=False)
class Report:
    """The comparisons of one check. It prints as `nnport parity` does, and is true when all of them passed."""

    runs: tuple[Result, ...]
    data: str
    python_code: str

    @property
    def passed(self) -> bool:
        return bool(self.runs) and all(run.passed for run in self.runs)

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "runs": [run.to_dict() for run in self.runs]}

    def __repr__(self) -> str:
        from port.parity.course.text import report_text

        return report_text(self)
