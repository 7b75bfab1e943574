"""From the parts of a saved fit to a model that has passed its own checks, and that checks its new rows."""

from collections.abc import Mapping
from dataclasses import replace

from port._base.errors import counted, listing
from port.r.formula.design import Variable
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Expression, FormulaCall, Name, names_in
from port.r.rds import NULL, RObject
from port.rmodels.caret.preprocess import PreProcess, processed_columns
from port.rmodels.guards.digits import doubts_about, stored_levels
from port.rmodels.guards.inputs import GuardedInputs
from port.rmodels.guards.prepared import check_takes_raw_rows, is_final_model, reach_of
from port.rmodels.guards.self_check import check_definitions, check_stored_values
from port.rmodels.inputs import RInputs
from port.rmodels.model import Response, RFit


def guarded(
    saved: RObject, fit: RFit, neighbours: Mapping[str, RObject], pre_process: RObject | None, prepared: bool
) -> RFit:
    """`fit` has the parts of `saved`, and `neighbours` are the other objects in its file."""
    check_definitions(saved["terms"], neighbours)
    if is_final_model(saved) and not fit.stored.data_columns:  # the formula was made beside caret's x
        rows = saved["terms"].attr(".Environment").variables().get("x", NULL)
        fit = replace(fit, stored=replace(fit.stored, data=rows))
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
        at = whole.names.index(response.name)
        scaled: Expression = Name(response.name)
        for operator, numbers in zip("-/*+", (whole.subtract, whole.divide, whole.stretch, whole.shift), strict=True):
            if numbers[at] != (operator in "/*"):
                scaled = FormulaCall.of("(", FormulaCall.of(operator, scaled, float(numbers[at])))
        expression = _substituted(response.expression or Name(response.name), response.name, scaled)
        fit = replace(fit, response=replace(response, expression=expression, training_moments=None))
    return fit, whole.only(fit.inputs.columns)


def _substituted(expression: Expression, name: str, value: Expression) -> Expression:
    if not isinstance(expression, FormulaCall):
        return value if names_in(expression) == [name] else expression
    return replace(expression, arguments=tuple(_substituted(part, name, value) for part in expression.arguments))
