"""The record of a training run, and stopping it early."""

from dataclasses import dataclass, field

import numpy as np

from port._base.errors import listing, whole_number
from port.nn.arguments import number


@dataclass
class History:
    """The scores of each epoch, as `Sequential.fit` returns them.

    Attributes
    ----------
    history : dict of lists
        "loss" and each metric, and the same with "val_" before them if there were validation rows.
    best_epoch : int or None
        Counted from 1, when early stopping was on.

    Examples
    --------
    >>> from port import nn
    >>> model = nn.Sequential([nn.Dense(1)], seed=0)
    >>> model.compile(nn.SGD(0.1), "mse")
    >>> len(model.fit([0, 1], [1, 3], epochs=3).history["loss"])
    3
    """

    history: dict[str, list[float]] = field(default_factory=dict)
    best_epoch: int | None = None

    @property
    def epoch(self) -> list[int]:
        return list(range(len(self.history.get("loss", ()))))

    def add(self, scores: dict[str, float]) -> None:
        for name, value in scores.items():
            self.history.setdefault(name, []).append(value)


@dataclass(frozen=True)
class EarlyStopping:
    """Stop training when a score no longer improves.

    Parameters
    ----------
    monitor : str, default "val_loss"
        A key of `History.history`.
    min_delta : float, default 0.0
        The smallest change that counts as an improvement.
    patience : int, default 10
        How many epochs to wait for one.
    restore_best_weights : bool, default True
        Whether to go back to the weights of the best epoch.

    Examples
    --------
    >>> from port import nn
    >>> model = nn.Sequential([nn.Dense(1)], seed=0)
    >>> model.compile(nn.SGD(0.1), "mse")
    >>> history = model.fit([0, 1], [1, 3], epochs=999, callbacks=[nn.EarlyStopping("loss", min_delta=0.01)])
    >>> len(history.epoch) < 999
    True
    """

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
