"""The layout in which caret prints a confusion matrix."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from port._base.text import pad, text_width
from port.r.formatting import format_number, format_numbers, format_p_values, matrix_lines

_NOT_PRINTED = ("Precision", "Recall", "F1")
_GAP = ("", "")


def caret_layout(
    counts: np.ndarray,
    levels: Sequence[str],
    overall: Mapping[str, float],
    by_class: Mapping[str, Mapping[str, float | None]],
) -> str:
    """The text, less its last line end. `by_class` holds the positive class alone when there are two."""
    lines = ["Confusion Matrix and Statistics", "", *_table(counts, levels)]
    names = [name for name in next(iter(by_class.values())) if name not in _NOT_PRINTED]
    columns = {level: format_numbers([values[name] for name in names], 4) for level, values in by_class.items()}
    if len(levels) == 2:
        [(positive, texts)] = columns.items()
        rows = [*_overall(overall), _GAP, *zip(names, texts, strict=True), _GAP, ("'Positive' Class", positive)]
        return "\n".join([*lines, *_pairs([*rows, _GAP])])
    lines += ["", "Overall Statistics", *_pairs(_overall(overall)), "", "Statistics by Class:", ""]
    return "\n".join(
        lines + matrix_lines(["", *names], [[f"Class: {level}", *texts] for level, texts in columns.items()])
    )


def _table(counts: np.ndarray, levels: Sequence[str]) -> list[str]:
    indent = " " * max(len("Prediction") - max(map(text_width, levels)), 2)
    digits = len(str(counts.max()))
    columns = [[level, *(str(count).rjust(digits) for count in counts[:, at])] for at, level in enumerate(levels)]
    return matrix_lines(["Prediction", *(indent + level for level in levels)], columns, banner="Reference")


def _overall(overall: Mapping[str, float]) -> list[tuple[str, str]]:
    text = {name: format_number(_round(value), 15) for name, value in overall.items()}
    accuracy_p, mcnemar_p = format_p_values([overall["AccuracyPValue"], overall["McnemarPValue"]])
    return [
        _GAP,
        ("Accuracy", text["Accuracy"]),
        ("95% CI", f"({text['AccuracyLower']}, {text['AccuracyUpper']})"),
        ("No Information Rate", text["AccuracyNull"]),
        ("P-Value [Acc > NIR]", accuracy_p),
        _GAP,
        ("Kappa", text["Kappa"]),
        _GAP,
        ("Mcnemar's Test P-Value", mcnemar_p),
    ]


def _round(value: float) -> float:
    """To four decimals as R does: the nearer neighbour as measured in doubles, and the even one on a tie."""
    if math.isnan(value):
        return value
    steps = (math.floor(value * 1e4), math.ceil(value * 1e4))
    return min(steps, key=lambda step: (abs(step / 1e4 - value), step % 2)) / 1e4


def _pairs(rows: Sequence[tuple[str, str]]) -> list[str]:
    name_width, value_width = (max(text_width(row[side]) for row in rows) for side in (0, 1))
    return [
        f" {pad(name, name_width)} {':' if name else ' '} {pad(value, value_width, left=True)}" for name, value in rows
    ]
