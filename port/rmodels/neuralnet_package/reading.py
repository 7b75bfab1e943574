"""A saved fit of `neuralnet`."""

import numpy as np

from port._base.errors import listing
from port.r.formula.syntax import Expression, FormulaCall, Name, names_in, parse
from port.r.rds import NULL, RObject
from port.rmodels.guards.stored import Stored
from port.rmodels.inputs import RInputs
from port.rmodels.model import Response, RFit
from port.rmodels.neuralnet_package.model import ACTIVATIONS, Neuralnet, Repetition
from port.rmodels.saved_terms import expression_of


def parts(fit: RObject) -> RFit:
    if not len(fit["weights"]):
        raise ValueError(
            "This neuralnet did not converge, so R kept no weights. Fit it again with a larger stepmax or threshold."
        )
    inputs, outputs = fit["model.list"]["variables"].strings(), fit["model.list"]["response"].strings()
    if _is_classifier(fit, outputs):
        classes = _classes_in_output_order(fit, outputs)
        response, outputs = Response.of(_factor_behind(fit, outputs), classes), classes
    else:
        response = Response.of(_expression(outputs[0]), (), outputs if len(outputs) > 1 else ())
    results = dict(zip(fit["result.matrix"].dimnames[0], fit["result.matrix"].numbers().tolist(), strict=True))
    repetitions = [
        Repetition(
            _matrices(weights),
            _matrices(fit["startweights"][run]) if len(fit["startweights"]) else [],
            results["error"][run],
            results["reached.threshold"][run],
            int(results["steps"][run]),
        )
        for run, weights in enumerate(fit["weights"])
    ]
    predictor = Neuralnet(repetitions, _activation(fit), bool(fit["linear.output"].item()), inputs, outputs)
    stored = Stored(fit["data"], fitted=next(iter(fit["net.result"]), NULL), is_network=True)
    return RFit("neuralnet", RInputs.from_columns(inputs), predictor, response, stored=stored)


def _matrices(layers: RObject) -> list[np.ndarray]:
    """A weight that `exclude` left out of the network is NA in the fit, and 0 in effect."""
    return [np.where(np.isnan(layer.numbers()), 0.0, layer.numbers()) for layer in layers]


def _activation(fit: RObject) -> str:
    name, written = fit["act.fct"].attr("type").item(), fit["call"]["act.fct"]
    if name in ACTIVATIONS:
        return str(name)
    given = written.item() if written.kind == "symbol" else None
    if given == "tanh" and fit["act.fct"].kind == "builtin":  # R's own function, passed without quotes
        return "tanh"
    raise ValueError(
        f"This neuralnet has a function of its own{f', {given},' if given else ''} as act.fct, which is not "
        f"supported, since no R code is run. The activations that are: {listing(ACTIVATIONS)}."
    )


def _expression(label: str) -> Expression:
    """A response's label as an expression, or None if it is none, as a class's label may not be."""
    try:
        return parse(label)
    except ValueError:
        return None


def _left_side(fit: RObject) -> RObject | None:
    """Of the formula, unless the call holds only the name of a variable."""
    formula = fit["call"]["formula"]
    return formula[1] if formula.kind == "language" and formula[0].value == "~" and len(formula) == 3 else None


def _is_classifier(fit: RObject, outputs: list[str]) -> bool:
    """Whether the outputs are the levels of one factor, and not responses of their own as in a + b ~ x."""
    marks, left = fit["response"], _left_side(fit)
    if len(outputs) < 2 or marks.kind != "logical" or (marks.numbers().sum(axis=1) != 1).any():
        return False
    if left is not None and left.kind == "symbol":
        return True
    data = fit["data"]
    for position, label in enumerate(outputs):
        expression = _expression(label)
        if not names_in(expression) or not set(names_in(expression)) <= set(data.names):
            return True
        is_the_column = data[label].kind == "logical" and (data[label].numbers() == marks.numbers()[:, position]).all()
        if not isinstance(expression, FormulaCall) and label in data and not is_the_column:
            return True
    return False


def _classes_in_output_order(fit: RObject, labels: list[str]) -> list[str]:
    """The fit lists the classes as they first appear in the table, though its outputs are in alphabetical order."""
    first_rows = fit["response"].numbers().argmax(axis=0)
    return [labels[rank] for rank in np.argsort(np.argsort(first_rows))]


def _factor_behind(fit: RObject, labels: list[str]) -> Expression:
    """The response, or None if it cannot be told. Without a formula, it is the one column that has those classes."""
    left = _left_side(fit)
    if left is not None:
        return expression_of(left)
    if fit["data"].kind != "list":
        return None
    names = [
        name
        for name, column in fit["data"].items()
        if (column.kind == "character" or column.inherits("factor")) and list(dict.fromkeys(column.strings())) == labels
    ]
    return Name(names[0]) if len(names) == 1 else None
