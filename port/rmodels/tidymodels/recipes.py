"""The steps of a trained recipe, each read from what it learnt. The help pages of the steps describe them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from port._base.errors import listing
from port.r.formatting import make_names
from port.r.formula.design import Design, Variable, design_of
from port.r.formula.freezing import Freezer
from port.r.formula.syntax import Expression, FormulaCall, Name, parse, substituted
from port.r.formula.terms import Terms
from port.r.rds import NULL, RObject
from port.rmodels.shared.inputs import design_from, expression_of
from port.rmodels.shared.preprocess import PreProcess
from port.rmodels.tidymodels.dates import FEATURES, HOLIDAYS, DatePart
from port.rmodels.tidymodels.steps import Computed, Expanded, RecipeStep, Recoded, Rescaled

Steps = Iterator[RecipeStep]

_NEARLY_ZERO = 0.001  # a power below this in size gives a logarithm
_ON_ROWS = ("step_naomit", "step_filter", "step_slice", "step_sample", "step_arrange")  # they change no value
# The steps that leave a sparse column sparse.
_KEEP_SPARSE = ("step_scale", "step_sqrt", "step_impute_mean", "step_impute_median")


def _computed(name: str, formula: str, **numbers: float) -> Computed:
    """The column `name` becomes a formula of x, which is itself, and of some numbers."""
    values: dict[str, Expression] = {"x": Name(name)} | {key: float(number) for key, number in numbers.items()}
    return Computed(name, Freezer().freeze(substituted(parse(formula), values)))


def _by_column(values: RObject) -> Iterator[tuple[str, float]]:
    """Of a named vector or a named list of numbers."""
    numbers = values.concatenated()[1] if values.kind == "list" else values.numbers()
    return zip(values.names, numbers.tolist(), strict=True)


def _log(step: RObject) -> Steps:
    formula = "log(x + offset, base)" if step["offset"].item() else "log(x, base)"
    if step["signed"].item():
        formula = "ifelse(abs(x) < 1, 0, x / abs(x) * log(abs(x), base))"
    for name in step["columns"].strings():
        yield _computed(name, formula, base=step["base"].item(), offset=step["offset"].item() or 0)


def _sqrt(step: RObject) -> Steps:
    return (_computed(name, "sqrt(x)") for name in step["columns"].strings())


def _power(base: str, power: float) -> str:
    return f"log({base})" if abs(power) < _NEARLY_ZERO else f"((({base})^({power!r}) - 1) / ({power!r}))"


def _box_cox(step: RObject) -> Steps:
    return (_computed(name, _power("x", power)) for name, power in _by_column(step["lambdas"]))


def _yeo_johnson(step: RObject) -> Steps:
    for name, power in _by_column(step["lambdas"]):
        yield _computed(name, f"ifelse(x >= 0, {_power('x + 1', power)}, -{_power('1 - x', 2 - power)})")


def _mutate(step: RObject) -> Steps:
    for name, quosure in step["inputs"].items():
        yield Computed(name, Freezer().freeze(expression_of(quosure[1])))


def _rescaled(name: str, method: str, **numbers: float) -> Rescaled:
    """For one column. The keywords are arrays of `PreProcess`."""
    step = PreProcess.keeping([method], [0], [name])
    for array, number in numbers.items():
        getattr(step, array)[0] = number
    return Rescaled(step, [name])


def _standardize(step: RObject) -> Steps:
    yield from (_rescaled(name, "center", subtract=mean) for name, mean in _by_column(step["means"]))
    yield from (_rescaled(name, "scale", divide=spread) for name, spread in _by_column(step["sds"]))


def _range(step: RObject) -> Steps:
    lowest, highest = step["min"].item(), step["max"].item()
    for name, (low, high) in zip(step["ranges"].dimnames[1], step["ranges"].numbers().T, strict=True):
        yield _rescaled(name, "range", subtract=low, divide=high - low, stretch=highest - lowest, shift=lowest)
        if step["clipping"].item() is not False:
            yield _computed(name, "pmin(pmax(x, low), high)", low=lowest, high=highest)


def _impute_number(step: RObject) -> Steps:
    for name, number in _by_column(step["means" if "means" in step else "medians"]):
        yield _rescaled(name, "medianImpute", medians=number)


def _pca(step: RObject) -> Steps:
    count, learnt = int(step["num_comp"].item()), step["res"]
    if not count or not learnt["rotation"].dim:
        return
    names, rotation = learnt["rotation"].dimnames[0], learnt["rotation"].numbers()[:, :count]
    positions = list(range(len(names)))
    pca = replace(PreProcess.keeping(["pca"], positions, names), rotated=positions, rotation=rotation)
    for array, part in ((pca.subtract, learnt["center"]), (pca.divide, learnt["scale"])):
        if part.kind == "double":
            array[:] = part.numbers()
    yield Rescaled(pca, _numbered(step["prefix"].item(), rotation.shape[1]))


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number + 1:0{len(str(count))}}" for number in range(count)]


def _impute_mode(step: RObject) -> Steps:
    for name, mode in zip(step["modes"].names, step["modes"].strings(), strict=True):
        levels = step["ptype"][name].attr("levels").strings()
        if not levels:
            raise ValueError(f"step_impute_mode does not hold the levels of {name!r}. Make the column a factor.")
        yield Recoded(name, levels, is_strict=True, for_missing=mode)


def _novel(step: RObject) -> Steps:
    for name, levels in step["objects"].items():
        yield Recoded(name, levels.strings(), for_others=step["new_level"].item())


def _unknown(step: RObject) -> Steps:
    for name, levels in step["objects"].items():
        yield Recoded(name, levels.strings(), for_missing=step["new_level"].item())


def _other(step: RObject) -> Steps:
    for name, learnt in step["objects"].items():
        if learnt["collapse"].item():
            yield Recoded(name, learnt["keep"].strings(), for_others=learnt["other"].item())


def _dummy(step: RObject) -> Steps:
    for name, terms in step["levels"].items():
        is_ordered = terms.attr("dataClasses").item() == "ordered"
        contrast = step["contrasts"]["ordered" if is_ordered else "unordered"].item()
        contrast, levels = "contr_one_hot" if step["one_hot"].item() else contrast, terms.attr("values").strings()
        factor = Variable(name, name, Name(name), "ordered" if is_ordered else "factor", levels)
        formula = Terms([Name(name)], None, [], True, [{0: False}])
        design = design_of(formula, {0: factor}, "design", {name: contrast} if contrast else {})
        count = len(design.headings)
        if is_ordered:
            yield _expanded(design, _numbered(f"{name}_", count))
        else:  # the last levels name the columns, whatever the contrasts
            yield _expanded(design, [f"{name}_{make_names([level])[0]}" for level in levels[-count:]])


def _interact(step: RObject) -> Steps:
    for terms in step["objects"]:
        if terms.inherits("terms"):
            design = design_from(terms, {}, NULL, "design")
            design = design.take(position for position, pieces in enumerate(design.products) if len(pieces) > 1)
            yield _expanded(design, [heading.replace(":", step["sep"].item()) for heading in design.headings])


def _expanded(design: Design, names: list[str]) -> Expanded:
    return Expanded(replace(design, headings=names))


def _date(step: RObject) -> Steps:
    for feature in _among(step, "features", list(FEATURES)):
        labels = []
        if feature in ("dow", "month") and step["label"].item():
            spelling = ("weekday" if feature == "dow" else "month") + ("_abbrev" if step["abbr"].item() else "")
            if not (labels := step["locale"][spelling].strings()):
                raise ValueError("This step_date does not hold its locale. Fit it again with recipes 1.0 or later.")
        yield from (DatePart(f"{name}_{feature}", name, feature, labels) for name in step["columns"].strings())


def _holiday(step: RObject) -> Steps:
    for holiday in _among(step, "holidays", list(HOLIDAYS)):
        yield from (DatePart(f"{name}_{holiday}", name, holiday, []) for name in step["columns"].strings())


def _among(step: RObject, option: str, known: Sequence[str]) -> list[str]:
    if unknown := [name for name in step[option].strings() if name not in known]:
        raise ValueError(
            f"{step.classes[0]} with {listing(unknown)} is not supported. The {option} that are: {listing(known, 40)}."
        )
    return step[option].strings()


def _removal(step: RObject) -> Steps:
    """It needs no work, since the engine takes its columns by name."""
    return iter(())


_READERS: dict[str, Callable[[RObject], Steps]] = {
    **dict.fromkeys(("center", "scale", "normalize"), _standardize),
    **dict.fromkeys(("impute_mean", "impute_median"), _impute_number),
    **dict.fromkeys(("rm", "zv", "nzv", "corr", "lincomb", "filter_missing"), _removal),
    "range": _range,
    "log": _log,
    "sqrt": _sqrt,
    "BoxCox": _box_cox,
    "YeoJohnson": _yeo_johnson,
    "mutate": _mutate,
    "impute_mode": _impute_mode,
    "novel": _novel,
    "unknown": _unknown,
    "other": _other,
    "dummy": _dummy,
    "interact": _interact,
    "pca": _pca,
    "date": _date,
    "holiday": _holiday,
}


def steps_of(saved: RObject) -> list[RecipeStep]:
    """What one of R's steps does."""
    name = saved.classes[0].removeprefix("step_")
    if name not in _READERS:
        raise ValueError(
            f"The recipe's {saved.classes[0]} is not supported. The steps that are: {listing(_READERS, 40)}."
        )
    try:
        return list(_READERS[name](saved))
    except ValueError as error:
        raise ValueError(f"The recipe's {saved.classes[0]} cannot be used. {error}") from error


def outcome_after(saved_steps: RObject, name: str) -> Expression:
    """What the steps, skipped or not, made of a numeric outcome in training. The model predicts on that scale."""
    outcome: Expression = Name(name)
    for saved in saved_steps:
        try:
            steps = steps_of(saved)
        except ValueError:  # it is skipped, or else the recipe has been refused
            if saved.classes[0] not in _ON_ROWS and any(name in (*part.names, *_texts(part)) for part in saved):
                outcome = FormulaCall.of(saved.classes[0], outcome)
            continue
        for step in steps:
            if step.writes == [name] and isinstance(step, Computed):
                outcome = substituted(step.expression, {name: outcome})
            elif step.writes == [name] and isinstance(step, Rescaled):
                outcome = step.step.applied_to(name, outcome)
    return outcome


def _texts(part: RObject) -> list[str]:
    return part.strings() if part.kind == "character" else []


def sparse_columns(saved_steps: RObject) -> set[str]:
    """The columns that the recipe leaves as sparse vectors. A workflow makes dummies so if most cells are zeros."""
    sparse: set[str] = set()
    for saved in saved_steps:
        if not saved["skip"].item() and saved.classes[0] not in _KEEP_SPARSE:
            names = {name for step in steps_of(saved) for name in step.writes}
            sparse = sparse | names if saved["sparse"].item() == "yes" else sparse - names
    return sparse
