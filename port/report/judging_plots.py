"""The plots of the reports on table models. Each function draws on the axes that come last."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from port._base.text import short
from port.report.document import BLUE, GREEN, GREY, thinned

if TYPE_CHECKING:
    from port.evaluation.assessment import Evaluation
    from port.evaluation.mistakes import Groups
    from port.evaluation.selection import Standing
    from port.evaluation.thresholds import ThresholdCurve
    from port.evaluation.trials import LearningCurve
    from port.tabular.training_record import Importance

MOST_LINES = 15  # groups or columns, in one plot
_NAMES = {"rmse": "RMSE", "mae": "MAE", "r2": "R squared", "f1": "F1", "roc_auc": "area under ROC"}


def name_of(key: str) -> str:
    return _NAMES.get(key, key.replace("_", " "))


def height_for(lines: int) -> float:
    return 1 + 0.2 * min(lines, MOST_LINES)


def importance(shown: list[Importance], cost: str, axes: Any) -> None:
    rises, reaches = [entry.cost_increase for entry in shown], [1.96 * entry.standard_error for entry in shown]
    axes.barh(range(len(shown)), rises, 0.65, xerr=reaches, color=BLUE, error_kw={"ecolor": "black", "lw": 0.8})
    axes.axvline(0, color=GREY, lw=0.8)
    axes.set_yticks(range(len(shown)), [short(entry.column, 22) for entry in shown])
    axes.set(xlabel=f"rise in {cost} when shuffled", ylim=(len(shown) - 0.5, -0.5))
    axes.locator_params("x", nbins=4)


def by_threshold(curve: ThresholdCurve, threshold: float, axes: Any) -> None:
    shown = thinned(len(curve.thresholds))
    for name in ("precision", "recall", "f1"):
        axes.plot(curve.thresholds[shown], getattr(curve, name)[shown], label=name_of(name))
    axes.axvline(threshold, color=GREY, ls=":", label="in use")
    axes.set(xlabel="threshold", xlim=(0, 1), ylim=(0, 1.02))
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4, columnspacing=1, handlelength=1.2)


def roc(curve: ThresholdCurve, axes: Any) -> None:
    shown = thinned(len(curve.thresholds))
    axes.plot([0, *curve.false_positive_rate[shown]], [0, *curve.recall[shown]])
    axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=0.8)
    axes.set(xlabel="false positive rate", ylabel="true positive rate")


def precision_recall(curve: ThresholdCurve, axes: Any) -> None:
    shown = thinned(len(curve.thresholds))
    axes.step(curve.recall[shown], curve.precision[shown])
    axes.axhline(curve.precision[-1], color=GREY, ls="--", lw=0.8)
    axes.set(xlabel="recall", ylabel="precision", ylim=(0, 1.02))


def against_truth(evaluation: Evaluation, axes: Any) -> None:
    shown = thinned(evaluation.rows, 1500)
    axes.plot(evaluation.truth[shown], evaluation.outputs[shown], ".", ms=4, alpha=0.5)
    axes.axline((evaluation.truth.mean(),) * 2, slope=1, color=GREY, ls="--", lw=0.8)
    axes.set(xlabel=short(evaluation.model.target.name), ylabel="predicted")
    axes.locator_params(nbins=5)


def group_measure(groups: Groups, measure: str, axes: Any) -> None:
    largest = sorted(groups.groups, key=lambda group: -group.size)[:MOST_LINES]
    shown = [group for group in groups.groups if group in largest]
    for line, group in enumerate(shown):
        value, low, high = group.measures[measure]
        axes.plot([low, high], [line, line], color=GREY if group.small else BLUE)
        axes.plot(value, line, "o", color=GREY if group.small else BLUE, fillstyle="none" if group.small else "full")
    axes.set_yticks(range(len(shown)), [short(group.name, 22) for group in shown])
    axes.set(xlabel=name_of(measure), ylim=(len(shown) - 0.5, -0.5))
    axes.locator_params("x", nbins=5)


def standings(fitted: list[Standing], cost: str, axes: Any) -> None:
    lines = np.arange(len(fitted))
    axes.plot([standing.validation_cost for standing in fitted], lines, "o", color=BLUE, label="validation")
    axes.plot([standing.training_cost for standing in fitted], lines, "x", color=GREEN, label="training")
    axes.set_yticks(lines, [short(standing.name, 22) for standing in fitted])
    axes.set(xlabel=cost, ylim=(len(fitted) - 0.5, -0.5))
    axes.locator_params("x", nbins=5)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)


def learning(curve: LearningCurve, cost: str, axes: Any) -> None:
    axes.plot(curve.points, curve.validation_cost, "o-", color=BLUE, label="validation")
    axes.plot(curve.points, curve.training_cost, "x-", color=GREEN, label="training")
    axes.set(xlabel="training rows" if curve.over == "rows" else "ridge penalty", ylabel=cost)
    if curve.over == "penalty":
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    axes.legend()
