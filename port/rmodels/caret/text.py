"""What caret prints of a trained model, quirks included, so that the two printouts can be compared."""

from collections.abc import Sequence

import pandas as pd

from port._base.text import pad, printable
from port.r.formatting import LINE_WIDTH, format_number, format_numbers
from port.rmodels.caret.control import PARAMETERS, GridRow, TrainControl

TITLES = {"nnet": "Neural Network", "multinom": "Penalized Multinomial Regression"}
STEPS = {
    "center": "centered",
    "scale": "scaled",
    "range": "re-scaling to [0, 1]",
    "medianImpute": "median imputation",
    "pca": "principal component signal extraction",
}
SAMPLE_SIZES_SHOWN = 5


def data_lines(method: str, samples: int, predictors: int, classes: Sequence[str]) -> list[str]:
    width = len(str(max(samples, predictors, len(classes))))
    plural = "s" if predictors > 1 and len(str(predictors)) == width else ""  # caret's own rule
    lines = [f"{TITLES[method]} ", "", f"{samples:{width}} samples", f"{predictors:{width}} predictor{plural}"]
    if classes:
        quoted = ", ".join(f"'{printable(label)}'" for label in classes)
        lines.append(f"{len(classes):{width}} classes: {quoted} ")
    return [*lines, ""]


def preprocessing_line(asked: Sequence[str], done: Sequence[str], columns: int, removed: int, ignored: int) -> str:
    """`done` has the methods that were `asked` for, and any that they imply. Each worked on so many `columns`."""
    if not asked:
        return "No pre-processing"
    counts = {STEPS[method]: columns for method in done if method in STEPS and method in asked}
    counts["ignore"] = ignored
    counts |= {STEPS[method]: columns for method in done if method not in asked}
    counts["remove"] = removed
    listed = ", ".join(f"{name} ({count})" for name, count in counts.items() if count)
    return _wrapped(f"Pre-processing: {listed or ' (None)'} ")


def resampling_lines(control: TrainControl) -> list[str]:
    sizes = [str(len(rows)) for rows in control.index.values()]
    if len(sizes) > SAMPLE_SIZES_SHOWN:
        sizes = [*sizes[: SAMPLE_SIZES_SHOWN + 1], "..."]
    return [f"Resampling: {control.description} ", f"Summary of sample sizes: {', '.join(sizes)} "]


def result_lines(
    method: str, results: pd.DataFrame, metrics: Sequence[str], metric: str, maximize: bool, best: GridRow
) -> list[str]:
    constant = [name for name in PARAMETERS[method] if results[name].nunique() == 1]
    varying = [name for name in results if name in PARAMETERS[method] and name not in constant]
    in_order = results.sort_values(varying)
    columns = [[name, *format_numbers(in_order[name].tolist())] for name in [*varying, *metrics]]
    padded = [[pad(cell, max(map(len, column)), left=True) for cell in column] for column in columns]
    table = ["  " + "  ".join(row) for row in zip(*padded, strict=True)]
    lines = ["Resampling results" + (" across tuning parameters:" if len(results) > 1 else ":"), "", *table, ""]
    values = {name: format_number(value) for name, value in best.items()}
    if constant:
        held = (f"Tuning parameter '{name}' was held constant at a value of {values[name]}" for name in constant)
        lines.append(_wrapped("\n".join(held)))
    if len(results) > 1:
        extreme = "largest" if maximize else "smallest"
        chosen = " and ".join(f"{name} = {value}" for name, value in values.items())
        lines.append(f"{metric} was used to select the optimal model using the {extreme} value.")
        wording = "values used for the model were" if len(values) > 1 else "value used for the model was"
        lines.append(_wrapped(f"The final {wording} {chosen}."))
    return lines


def _wrapped(text: str) -> str:
    """caret breaks a long line before the last space but one that fits."""
    if len(text) <= LINE_WIDTH:
        return text
    cut = text.rindex(" ", 0, text.rindex(" ", 0, LINE_WIDTH))
    return text[:cut] + "\n" + _wrapped(text[cut:])
