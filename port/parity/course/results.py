"""What the check of one Python file against one run of R found."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from port.parity.comparing.divergence import Divergence
from port.parity.course.agreement import Drift, Errors, Row
from port.parity.course.calls import Run, Settings
from port.parity.course.reference import Provenance
from port.parity.course.signatures import SIGMOID
from port.parity.verdicts import AGREES, DIFFERS, FAILED, INCOMPLETE, NOT_CHECKED, PASSED, Verdict

_FIRST_DIVERGENCE_KEYS = ("function", "quantity", "iteration", "cell", "r_value", "python_value", "call")


def worst(verdicts: Iterable[str]) -> str:
    """The verdict on several runs or files."""
    return min(verdicts, key=(FAILED, INCOMPLETE, PASSED).index, default=INCOMPLETE)


@dataclass(frozen=True)
class Judgement:
    """What can be said of each function."""

    functions: dict[str, str]  # "agrees", "differs" or "not checked"
    reasons: dict[str, str]  # for those that are not checked
    first_divergence: Divergence | None  # of the innermost function that differs, at the output where it showed
    divergences: tuple[Divergence, ...]  # one for each function that differs, innermost first
    matching: Settings | None  # other corrections, with which backward_prop does agree
    closest: Settings | None  # the corrections that explain the most of its gradients, if it gives any
    only_with_several_outputs: tuple[str, ...]  # functions that differ only then, where the asked run has one
    largest_errors: dict[str, float]  # of the functions that agree, on single calls


@dataclass(frozen=True)
class Result(Verdict):
    """One seed's comparison. The main keys of `to_dict` are attributes too. It is true if it passed."""

    settings: Settings
    source: str  # "live" or "recorded"
    provenance: Provenance
    judgement: Judgement
    errors: Errors | None  # none unless both sides could train and predict
    sensitive: bool
    steps_compared: int
    limits: str | None  # what this run of R cannot check
    r: Run | None = field(repr=False, compare=False)
    python: Run | None = field(repr=False, compare=False)
    drift: Drift | None = field(repr=False, compare=False)
    sensitivity: Drift | None = field(repr=False, compare=False)
    script_error: str | None = None  # what stopped a Python file's code outside its functions

    @property
    def seed(self) -> int:
        return self.settings.seed

    @property
    def verdict(self) -> str:
        """A run passes if all eight functions agree, and so does sigmoid_activation if both sides have it."""
        if DIFFERS in self.functions.values():
            return FAILED
        return INCOMPLETE if self.unchecked else PASSED

    @property
    def unchecked(self) -> list[str]:
        """Those of the eight functions that were not checked."""
        return [name for name, verdict in self.functions.items() if verdict == NOT_CHECKED and name != SIGMOID]

    @property
    def gradients(self) -> str | None:
        """Which gradients backward_prop has, unless it has none of the known ones."""
        settings = self.settings if self.functions["backward_prop"] == AGREES else self.judgement.matching
        return settings.gradients if settings else None

    @property
    def rows(self) -> tuple[Row, ...]:
        return self.errors.rows if self.errors else ()

    @property
    def functions(self) -> dict[str, str]:
        return self.judgement.functions

    @property
    def divergences(self) -> tuple[Divergence, ...]:
        return self.judgement.divergences

    @property
    def first_divergence(self) -> Divergence | None:
        return self.judgement.first_divergence

    @property
    def notices(self) -> tuple[str, ...]:
        notices = []
        if self.script_error:
            notices.append(f"Only the functions, and what they need, were run. The whole file {self.script_error}.")
        if self.judgement.only_with_several_outputs:
            functions = " and ".join(self.judgement.only_with_several_outputs)
            notices.append(
                f"With several outputs, Python and R differ in {functions}. "
                "The asked run has one output, so that does not count against it."
            )
        return tuple(notices)

    @property
    def max_cost_error(self) -> float:
        return float(self.drift.costs.max(initial=0)) if self.drift else math.nan

    @property
    def max_prediction_error(self) -> float:
        return self.drift.predictions if self.drift else math.nan

    def to_dict(self) -> dict[str, Any]:
        matching, first = self.judgement.matching, self.first_divergence
        return {
            "seed": self.seed,
            "passed": self.passed,
            "verdict": self.verdict,
            "source": self.source,
            "sensitive": self.sensitive,
            "functions": self.functions,
            "gradients": self.gradients,
            "largest_errors": self.judgement.largest_errors,
            "not_checked": self.judgement.reasons,
            "divergences": [divergence.to_dict() for divergence in self.divergences],
            "first_divergence": {key: getattr(first, key) for key in _FIRST_DIVERGENCE_KEYS} if first else None,
            "limits": self.limits,
            "notices": list(self.notices),
            "max_cost_error": self.max_cost_error,
            "max_prediction_error": self.max_prediction_error,
            "max_weight_error": self.drift.weights if self.drift else math.nan,
            "matching_flags": matching.flags.split() if matching else None,
            "steps_compared": self.steps_compared,
            "differing_bits": self.errors.bits.error if self.errors and self.errors.bits else None,
            "matprod": "internal" if self.settings.exact else "default",
            "settings": asdict(self.settings),
            "r": asdict(self.provenance),
        }
