"""A fitted workflow. hardhat's blueprint in it says how raw rows become the columns that its parsnip model takes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from port._base.errors import holding_notices, listing
from port.r.factor import as_factor
from port.r.formula.design import Design
from port.r.formula.frame import columns_of
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Expression, Name, substituted
from port.r.formula.vectors import Levels
from port.r.rds import RObject, to_python
from port.rmodels.shared.fit import Response, RFit
from port.rmodels.shared.inputs import RInputs, expressions
from port.rmodels.shared.self_check import check_stored_values, difference_in
from port.rmodels.shared.stored import MOST_ROWS, Stored, is_most, is_numeric, row_count, taken
from port.rmodels.tidymodels import recipes
from port.rmodels.tidymodels.parsnip import design_with, engine_of
from port.rmodels.tidymodels.steps import Computed, Expanded, RecipeStep, Recoded, WorkflowInputs, needed_for


def parts(workflow: RObject) -> RFit:
    if not workflow["trained"].item():
        raise ValueError("This workflow has not been fitted. Save what fit() returned.")
    if len(workflow["post"]["actions"]):
        raise ValueError("A workflow with a postprocessor, such as a tailor, is not supported. Remove it.")
    mold = workflow["pre"]["mold"]
    blueprint, saved_steps = mold["blueprint"], mold["blueprint"]["recipe"]["steps"]
    engine = engine_of(workflow["fit"]["fit"], [step.classes[0].removeprefix("step_") for step in saved_steps])
    check_stored_values(engine)

    levels = _raw_levels(blueprint)
    final = _final_design(engine, mold["predictors"])
    steps = [_formula_step(blueprint, levels)] if "terms" in blueprint else _recipe_steps(blueprint)
    steps, needed = needed_for(final.columns, [*_first_steps(blueprint, levels, steps), *steps])
    has_sparse_column = not recipes.sparse_columns(saved_steps).isdisjoint(final.columns)
    is_sparse = has_sparse_column or blueprint["composition"].item() == "dgCMatrix"
    zeros_are_missing = is_sparse and workflow["fit"]["fit"]["fit"].inherits("xgb.Booster")
    inputs = WorkflowInputs(_raw_inputs(blueprint, needed, levels), steps, final, zeros_are_missing)
    _check_training_rows(workflow, inputs)
    response = _response(blueprint, engine.response)
    return replace(engine, inputs=inputs, response=response, stored=Stored(holds_types=True))


def _raw_columns(blueprint: RObject) -> dict[str, RObject]:
    """The training table's columns without their rows, apart from the outcome."""
    tables = blueprint["ptypes"]["predictors"], *blueprint["extra_role_ptypes"]
    return {name: column for table in tables for name, column in table.items()}


def _raw_levels(blueprint: RObject) -> dict[str, list[str]]:
    """Of the factors, and of the columns of text whose values were noted."""
    levels = {}
    for name, column in _raw_columns(blueprint).items():
        noted = column.attr("levels"), blueprint["levels"][name], blueprint["recipe"]["orig_lvls"][name]["values"]
        if known := next((part.strings() for part in noted if part.kind == "character"), None):
            levels[name] = known
    return levels


def _raw_inputs(blueprint: RObject, needed: set[str], levels: dict[str, list[str]]) -> RInputs:
    columns = {name: column for name, column in _raw_columns(blueprint).items() if name in needed}
    if absent := sorted(needed.difference(columns)):
        raise ValueError(
            f"The model needs {listing(absent)}, which no step makes from its predictors. A step may be skipped at "
            "prediction, use a variable of the script, or name its columns in a way of its own. That is not supported."
        )
    for name, column in columns.items():
        if column.dim or column.classes[0] not in (
            "numeric",
            "integer",
            "logical",
            "character",
            "factor",
            "ordered",
            "Date",
        ):
            raise ValueError(f"The predictor {name!r} is of class {column.classes[0]}, which is not supported.")
    texts: dict[str, Levels | None] = {name: None for name, column in columns.items() if column.kind == "character"}
    inputs = RInputs.from_columns(list(columns), texts | {name: [*known] for name, known in levels.items()})
    return inputs.with_dates(_dates(columns))


def _dates(columns: dict[str, RObject]) -> list[str]:
    return [name for name, column in columns.items() if column.inherits("Date")]


def _first_steps(blueprint: RObject, levels: dict[str, list[str]], steps: list[RecipeStep]) -> list[RecipeStep]:
    """A new level is an error, unless a step provides for it. Even then R first makes it missing in a factor."""
    provided = {step.name for step in steps if isinstance(step, Recoded) and not step.is_strict}
    first: list[RecipeStep] = []
    for name, column in _raw_columns(blueprint).items():
        reaches_step = column.kind == "character" or blueprint["allow_novel_levels"].item()
        if name in levels and not (name in provided and reaches_step):
            first.append(Recoded(name, levels[name], is_strict=name not in provided))
    return first


def _formula_step(blueprint: RObject, levels: dict[str, list[str]]) -> RecipeStep:
    terms = blueprint["terms"]["predictors"]
    for name, kind in zip(terms.attr("dataClasses").names, terms.attr("dataClasses").strings(), strict=True):
        if kind in ("factor", "ordered", "character") and name not in _raw_columns(blueprint):
            raise ValueError(f"A workflow does not hold the levels of {name} in its formula. Make it a column first.")
    known: dict[str, Levels | None] = {name: [*texts] for name, texts in levels.items()}
    kinds = ("factor", "ordered", "character", "logical")
    design = design_with(blueprint["indicators"].item(), terms, known, one_hot_kinds=kinds)
    return Expanded(design.with_dates(_dates(_raw_columns(blueprint))))


def _recipe_steps(blueprint: RObject) -> list[RecipeStep]:
    """Those that are not skipped at prediction. One that computes with a Date takes it as days."""
    dates, steps = set(_dates(_raw_columns(blueprint))), []
    for saved in blueprint["recipe"]["steps"]:
        for step in [] if saved["skip"].item() else recipes.steps_of(saved):
            if isinstance(step, Computed):
                step = replace(step, expression=Freezer(dates=dates).freeze(step.expression))
            dates.difference_update(step.writes)
            steps.append(step)
    return steps


def _final_design(engine: RFit, prepared: RObject) -> Design:
    """The engine's design, with the levels and the dates that the workflow knows of and the engine may not."""
    if not prepared.inherits("data.frame"):  # it is a matrix of numbers
        return engine.design
    levels: dict[str, Levels] = {}
    for variable in engine.design.variables:
        column = prepared[variable.name]
        if variable.levels is None and (column.inherits("factor") or column.kind == "character"):
            levels[variable.name] = [*as_factor(to_python(column)).levels]
    return engine.design.with_levels(levels).with_dates(_dates(dict(prepared.items())))


def _response(blueprint: RObject, engines: Response) -> Response:
    name = blueprint["ptypes"]["outcomes"].names[0]
    outcome: Expression = Name(name)
    if "terms" in blueprint:
        outcome = expressions(blueprint["terms"]["outcomes"], "variables")[0]
    elif not engines.levels:
        outcome = recipes.outcome_after(blueprint["recipe"]["steps"], name)
    if engines.expression is not None and not engines.columns:  # the model has a formula of its own
        outcome = substituted(engines.expression, {name: outcome})
    return Response.of(outcome, engines.levels, engines.columns)


def _check_training_rows(workflow: RObject, inputs: WorkflowInputs) -> None:
    """If the recipe was written on the training rows, the workflow holds them both before and after its steps."""
    mold, raw = workflow["pre"]["mold"], workflow["pre"]["actions"]["recipe"]["recipe"]["template"]
    if not row_count(raw) or not mold["predictors"].inherits("data.frame"):
        return
    if any(step["skip"].item() for step in mold["blueprint"]["recipe"]["steps"]):
        return
    name, outcome = mold["outcomes"].items()[0]
    if not np.array_equal(raw[name].value, outcome.value) or len(set(outcome.strings()[:MOST_ROWS])) < 2:
        return
    rows = np.arange(min(row_count(raw), MOST_ROWS))
    table = pd.DataFrame({name: taken(raw[name], rows) for name in inputs.columns})
    try:
        with holding_notices():
            baked = inputs.baked(columns_of(table), len(rows))
    except ValueError:  # they have other levels, so they are not the training rows after all
        return
    for name in inputs.final.columns:
        column, ours = mold["predictors"][name], baked(name, False)
        if ours is None or ours.is_coded or not is_numeric(column):
            continue
        expected = column.numbers()[rows]
        # A few rows may have been corrected between writing the recipe and fitting it.
        if is_most(~np.isclose(ours.values, expected, equal_nan=True)) and (
            words := difference_in(ours.values, expected)
        ):
            raise ValueError(
                f"nnport does not reproduce the workflow's own values of {name}: {words}. A step may use a function "
                "that the script defined, or the recipe was written on other values than it was fitted to."
            )
