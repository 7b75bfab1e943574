"""The record of a training run, and stopping it early."""

from dataclasses import dataclass, field

import numpy as np

from port.errors import listing, whole_number
from port.nn.arguments import number


@dataclass
class History:
    """`history["loss"]` has the mean loss of each epoch; so has `val_loss`, and each metric, where there are any."""

    history: dict[str, list[float]] = field(default_factory=dict)
    best_epoch: int | None = None  # counted from 1, when early stopping was on

    @property
    def epoch(self) -> list[int]:
        return list(range(len(self.history.get("loss", ()))))

    def add(self, scores: dict[str, float]) -> None:
        for name, value in scores.items():
            self.history.setdefault(name, []).append(value)


@dataclass(frozen=True)
class EarlyStopping:
    """Stop once `monitor` has not improved by more than `min_delta` for `patience` epochs, and go back to the best."""

    monitor: str = "val_loss"
    min_delta: float = 0.0
    patience: int = 10
    restore_best_weights: bool = True

    def __post_init__(self) -> None:
        number("min_delta", self.min_delta)
        whole_number("patience", self.patience, least=0)


class Watch:
    """One run's use of an `EarlyStopping`."""

    def __init__(self, rule: EarlyStopping, available: list[str]) -> None:
        if rule.monitor not in available:
            raise ValueError(
                f"EarlyStopping monitors {rule.monitor!r}, but this run has only {listing(available)}. "
                "Pass validation_data or validation_split, or monitor one of those."
            )
        self.rule, self._sign = rule, -1 if rule.monitor.endswith("accuracy") else 1
        self._best, self.best_epoch = np.inf, 0
        self.best_weights: np.ndarray | None = None

    def should_stop(self, epoch: int, scores: dict[str, float], weights: np.ndarray) -> bool:
        value = self._sign * scores[self.rule.monitor]
        if value < self._best - self.rule.min_delta:
            self._best, self.best_epoch = value, epoch
            self.best_weights = weights if self.rule.restore_best_weights else None
        return epoch - self.best_epoch >= max(self.rule.patience, 1)
