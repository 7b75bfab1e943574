"""Signs that a fit was trained on rows which R had prepared, so that it cannot take raw ones."""

from collections.abc import Mapping

import numpy as np

from port._base.errors import notify
from port.r.rds import RObject
from port.rmodels.caret.preprocess import processed_columns
from port.rmodels.guards.reach import Ranges, Reach
from port.rmodels.guards.stored import some_numbers
from port.rmodels.model import RFit

_SMALL = 10  # scaled values stay below this in size
_TYPED_DECIMALS = 6  # raw measurements have no more, where scaled ones have fifteen digits
_RESCALING = {"center", "scale", "range", "ignore", "remove"}  # the steps of a preProcess that leave a sign


def needs_prepared_rows(cause: str) -> ValueError:
    return ValueError(
        f"The fit expects prepared rows: {cause}. If caret's preProcess prepared them, name that object's file, or its "
        "name in this file, with pre_process= (--pre-process). If your rows are already as the fit expects, "
        "pass prepared=True (--prepared)."
    )


def is_final_model(saved: RObject) -> bool:
    return "tuneValue" in saved and "xNames" in saved


def check_takes_raw_rows(saved: RObject, fit: RFit, neighbours: Mapping[str, RObject]) -> None:
    """`neighbours` are the other objects in the fit's file."""
    arguments = saved["call"] if saved["call"].kind == "language" else ()
    functions = [part[0].value for part in arguments if part.kind == "language"]
    if fit.response.name == "..y" or "maybe_data_frame" in functions:  # as parsnip calls an engine
        raise needs_prepared_rows("it is the bare engine of a tidymodels fit, without the recipe or formula before it")
    if is_final_model(saved):
        what, remedy = "the bare $finalModel of a caret fit", "For raw rows, save the whole object that train returned"
        if not _looks_raw(_training_values(fit)):
            raise needs_prepared_rows(f"it is {what}, whose inputs may have been preprocessed. {remedy}")
        notify(f"This is {what}. It takes caret's dummy columns, and imputes nothing. {remedy}.")
    for name, step in neighbours.items():
        if not step.inherits("preProcess"):
            continue
        changed = set(processed_columns(step)).union(*step["rotation"].dimnames[1:])
        shared = {column: values for column, values in _training_values(fit).items() if column in changed}
        is_raw = set(step["method"].names) <= _RESCALING and _looks_raw(shared)
        if not is_raw and (changed.intersection(fit.inputs.columns) or fit.is_positional):
            raise needs_prepared_rows(f"it was saved beside the preProcess object {name!r}")


def reach_of(saved: RObject, fit: RFit) -> Reach | None:
    """What new rows are held to: the ranges of the columns that may have been scaled before the fit saw them."""
    ranges = {}
    for name in fit.inputs.columns:
        values = some_numbers(fit.stored.column(name))
        if not len(values) or (low := values.min()) == (high := values.max()):
            continue
        is_standardised = abs(values.mean()) < 1e-9 and abs(values.std(ddof=1) - 1) < 1e-9
        looks_scaled = max(-low, high) < _SMALL or low < 0 < high
        if is_final_model(saved) or is_standardised or (fit.stored.is_network and looks_scaled):
            ranges[name] = [float(low), float(high)]
    return Ranges(ranges) if ranges else fit.stored.reach


def _training_values(fit: RFit) -> dict[str, np.ndarray]:
    """For each input, its stored values, or else the numbers at which trees split it."""
    position_of = {heading: position for position, heading in enumerate(fit.design.headings)}
    values = {name: some_numbers(fit.stored.column(name)) for name in fit.inputs.columns}
    for name in values.keys() & position_of:
        if not len(values[name]):
            values[name] = fit.stored.cuts(position_of[name])
    return {name: numbers for name, numbers in values.items() if len(numbers)}


def _looks_raw(columns: Mapping[str, np.ndarray]) -> bool:
    """Scaling and transforming leave long decimals, and centring leaves negative numbers in most columns."""
    are_short = all(np.allclose(values, values.round(_TYPED_DECIMALS), 1e-12, 0) for values in columns.values())
    return are_short and 2 * sum(values.min() >= 0 for values in columns.values()) > len(columns)
