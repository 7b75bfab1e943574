"""What keeps a saved fit from giving a wrong number in silence: checks on loading, and checks of its new rows.

It all works from the `Stored` of the fit's class. A fit to rows that R had prepared cannot take raw ones.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import Any, ClassVar, Self

import numpy as np

from port._base.errors import counted, listing, notify
from port.columns.table import Table, TableLike
from port.r.formula.design import Variable
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Name, substituted
from port.r.rds import NULL, RObject
from port.rmodels.shared.digits import Doubt, doubts_about, levels_in, stored_levels
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs, columns_in, dates_in, vector_in
from port.rmodels.shared.preprocess import PreProcess, processed_columns
from port.rmodels.shared.self_check import check_definitions, check_stored_values
from port.rmodels.shared.stored import MOST_ROWS, Ranges, Reach, some_numbers
from port.tabular.model import Encoder, Values

_PLACES_OF_TERMS = (
    ["terms"],
    ["Terms"],
    ["fit", "terms"],
    ["preproc", "terms"],
    ["pre", "mold", "blueprint", "terms", "predictors"],
)
_MOST_DAYS = 100_000  # from 1970 to any Date. A time is in seconds, and has far more.


def guarded(
    saved: RObject, fit: RFit, neighbours: Mapping[str, RObject], pre_process: RObject | None, prepared: bool
) -> RFit:
    """`fit` has the parts of `saved`, and `neighbours` are the other objects in its file."""
    for path in _PLACES_OF_TERMS:
        check_definitions(reduce(getitem, path, saved), neighbours)
    if is_final_model(saved) and not fit.stored.data_columns:  # the formula was made beside caret's x
        rows = saved["terms"].attr(".Environment").variables().get("x", NULL)
        fit = replace(fit, stored=replace(fit.stored, data=rows))
    fit = _with_dates(fit)
    if levels := stored_levels([variable.expression for variable in fit.design.variables], fit.stored):
        fit = replace(fit, inputs=fit.inputs.with_options({"levels": levels}))
    fit = replace(fit, response=_with_levels_or_doubt(fit))
    check_stored_values(fit)

    doubts = list(doubts_about(fit.design.variables, fit.design.headings, fit.stored).values())
    step = reach = None
    if pre_process is not None:
        fit, step = _behind(pre_process, fit)
        doubts = [doubt for doubt in doubts if doubt.column not in step.headings]
    elif not prepared:
        check_takes_raw_rows(saved, fit, neighbours)
        reach = reach_of(saved, fit)
    return replace(fit, inputs=GuardedInputs(fit.inputs, doubts, reach, step)) if doubts or reach or step else fit


def _with_dates(fit: RFit) -> RFit:
    """A fit's terms do not tell a Date from a time or a duration. Its stored rows do, and so may its splits."""
    if fit.stored.holds_types:
        return fit
    dates = [name for name in fit.design.columns if fit.stored.column(name).inherits("Date")]
    for name in set(dates_in(fit.design)).difference(dates):
        cuts = fit.stored.cuts(fit.design.headings.index(name)) if name in fit.design.headings else np.empty(0)
        if not fit.stored.column(name).is_null or not fit.stored.splits or (np.abs(cuts) > _MOST_DAYS).any():
            raise ValueError(
                f"The variable {name!r} was a time or another special type in R, or a Date in a fit that does not show "
                "it. That is not supported. Convert it to plain numbers or a factor, and fit the model again."
            )
    return replace(fit, inputs=fit.inputs.with_dates(dates)) if dates and isinstance(fit.inputs, RInputs) else fit


def _with_levels_or_doubt(fit: RFit) -> Response:
    """A response such as as.numeric(y) raises the same question as an input does, when the model is evaluated."""
    response = fit.response
    try:
        name = next(iter(fit.stored.frame_columns), "")
        variable = Variable(name, name, Freezer().freeze(response.expression))
    except ValueError:
        return response
    levels = stored_levels([variable.expression], fit.stored).get(response.name)
    doubt = doubts_about([variable], [], fit.stored).get(response.name)
    return replace(response, factor_levels=levels, doubt=doubt)


def _behind(saved: RObject, fit: RFit) -> tuple[RFit, PreProcess]:
    """The part of a saved preProcess that the fit's inputs need, and the fit with its response on the step's scale."""
    if not saved.inherits("preProcess"):
        raise ValueError(f"pre_process is {saved.description}. Name what caret's preProcess returned.")
    whole = PreProcess.from_saved(saved, processed_columns(saved))
    if fit.is_positional:
        if len(whole.headings) != len(fit.inputs.columns):
            raise ValueError(
                f"The fit has no names for its {counted(len(fit.inputs.columns), 'input')}, and pre_process gives "
                f"{listing(whole.headings)}. Prepare the rows in R, and pass prepared=True."
            )
        fit = replace(fit, inputs=RInputs.from_columns(whole.headings))
    if not set(whole.headings).intersection(fit.inputs.columns):
        raise ValueError(
            f"pre_process gives {listing(whole.headings)}, but the fit reads {listing(fit.inputs.columns)}. "
            "Name the preProcess that prepared its rows."
        )
    response = fit.response
    if response.name in whole.headings and not response.levels:
        scaled = whole.applied_to(response.name, Name(response.name))
        expression = substituted(response.expression or Name(response.name), {response.name: scaled})
        fit = replace(fit, response=replace(response, expression=expression, training_moments=None))
    return fit, whole.only(fit.inputs.columns)


@dataclass(frozen=True, eq=False)
class GuardedInputs(Encoder):
    inner: Encoder
    doubts: list[Doubt]
    reach: Reach | None
    step: PreProcess | None  # which changes columns of the table before `inner` reads them

    options: ClassVar = RInputs.options

    @property
    def columns(self) -> list[str]:
        if self.step is None:
            return self.inner.columns
        return [*self.step.names, *(name for name in self.inner.columns if name not in self.step.headings)]

    @property
    def headings(self) -> list[str]:
        return self.inner.headings

    def with_options(self, given: Mapping[str, Any]) -> Self:
        inner = self.inner.with_options(given)
        return replace(self, inner=inner, doubts=[one for one in self.doubts if one.column not in given["levels"]])

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        return self.inner.open(table, target, [*as_text, *(doubt.column for doubt in self.doubts)], reading)

    def read(self, table: Table) -> Values:
        if self.step is not None:
            table = _pre_processed(table, self.step)
        levels = levels_in(table, self.doubts)
        inner = self.inner.with_options({"levels": levels}) if levels else self.inner
        values = inner.read(table)
        if self.reach is not None and len(table):
            sample = inner.matrix([column[:: -(-len(table) // MOST_ROWS)] for column in values])
            if how := self.reach.exceeded_by(columns_in(table, inner.columns), sample):
                raise needs_prepared_rows(f"most of these rows lie far outside all that it saw, as {how}")
        return values

    def matrix(self, values: Values) -> np.ndarray:
        return self.inner.matrix(values)

    def descriptions(self) -> dict[str, str]:
        words = self.inner.descriptions()
        return {name: words.get(name, "a number") for name in self.columns}


def _pre_processed(table: Table, step: PreProcess) -> Table:
    """The table with the step's results in place of the columns that it takes."""
    positions = table.find_all(step.names)
    results = step.apply(np.column_stack([vector_in(table, position).numbers() for position in positions]))
    frame, names = table.frame.copy(deep=False), list(table.names)
    position_of = dict(zip(step.names, positions, strict=True))
    for heading, values in zip(step.headings, results.T, strict=True):
        if heading not in position_of:
            position_of[heading] = len(names)
            names.append(heading)
        frame[position_of[heading]] = values
    return replace(table, names=names, frame=frame)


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
    # These show in the call that parsnip makes of an engine.
    if fit.response.name == "..y" or "maybe_data_frame" in functions or "maybe_matrix" in functions:
        raise needs_prepared_rows("it is the bare engine of a tidymodels fit, without the recipe or formula before it")
    if len(saved["preproc"]["x_var"]) and len(saved["preproc"]["y_var"]):
        raise needs_prepared_rows(
            "it is the parsnip fit from inside a workflow, without the recipe or formula before it"
        )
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
