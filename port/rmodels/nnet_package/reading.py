"""A saved fit of `nnet` or `multinom`."""

from typing import Any

import numpy as np

from port._base.errors import listing, notify
from port.r.rds import RObject
from port.rmodels.guards.stored import Stored
from port.rmodels.inputs import RInputs
from port.rmodels.model import Response, RFit
from port.rmodels.nnet_package.architecture import Architecture
from port.rmodels.nnet_package.model import Multinom, Nnet, refuse_offset, spelling_of
from port.rmodels.nnet_package.reach import NnetReach


def parts(fit: RObject) -> RFit:
    architecture, is_multinom = _architecture(fit), fit.inherits("multinom")
    classes = (fit["lev"].strings() or fit["lab"].strings()) if is_multinom else _classes(fit, architecture)
    columns = [] if classes or architecture.outputs == 1 else _output_names(fit, architecture)
    if "terms" in fit:
        form: Any = "design with intercept" if is_multinom else "design"
        inputs = RInputs.from_fit(fit["terms"], fit["xlevels"], fit["contrasts"], form=form)
        refuse_offset(inputs.headings)
        inputs = inputs.select(fit["coefnames"].strings())
        response = Response.from_terms(fit["terms"], classes, columns)
    else:
        inputs, response = RInputs.by_position(architecture.inputs), Response("", classes, columns)
    fields: dict[str, Any] = {
        "architecture": architecture,
        "wts": fit["wts"].numbers(),
        "value": float(fit["value"].item()),
        "convergence": int(fit["convergence"].item() or 0),
        "decay": float(fit["decay"].numbers()[0]),
        "input_names": fit["coefnames"].strings(),
        "response": spelling_of(response),
        "classes": classes,
        "columns": columns,
    }
    fitted = fit["fitted.values"]
    if is_multinom:
        stored = Stored(frame=fit["model"], fitted=fitted)
        return RFit("multinom", inputs, Multinom(**fields, edf=int(fit["edf"].item())), response, stored=stored)
    net, reach = Nnet(**fields), None
    if architecture.hidden and len(fitted):
        reach = NnetReach.of(net, fitted.numbers().reshape(-1, architecture.outputs))
    return RFit("nnet", inputs, net, response, stored=Stored(fitted=fitted, is_network=True, reach=reach))


def _architecture(fit: RObject) -> Architecture:
    """`conn` holds the unit that each weight comes from. They count from 0: the bias, inputs, hidden units, outputs."""
    inputs, hidden, outputs = fit["n"].integers().tolist()
    if fit["softmax"].item():
        fitting = "softmax"
    elif fit["entropy"].item():
        fitting = "entropy"
    else:
        fitting = "linear" if fit["nsunits"].item() < fit["nunits"].item() else "logistic"
    sources, wts = fit["conn"].integers(), fit["wts"].numbers()
    skip = len(wts) > hidden * (1 + inputs) + outputs * (1 + hidden)
    architecture = Architecture(inputs, hidden, outputs, skip, fitting)
    if min(inputs, hidden) >= 0 and outputs > 0 and len(sources) == len(wts) == architecture.weight_count:
        into_hidden, into_outputs = architecture.layers(sources)
        output_sources = np.r_[0, 1 + inputs : 1 + inputs + hidden, 1 : 1 + inputs][: architecture.output_sources]
        if (into_hidden == np.arange(1 + inputs)).all() and (into_outputs == output_sources).all():
            return architecture
    raise ValueError("The nnet fit's connections do not match its sizes. Save the fit again, unchanged.")


def _output_names(fit: RObject, architecture: Architecture) -> list[str]:
    names = fit["fitted.values"].dimnames[1:]
    return names[0] if names and names[0] else [str(unit + 1) for unit in range(architecture.outputs)]


def _classes(fit: RObject, architecture: Architecture) -> list[str]:
    """Those of a factor response. `lev` also holds the levels that had no rows, and made-up ones for numbers."""
    levels = fit["lev"].strings()
    response_class = fit["terms"].attr("dataClasses").strings()[:1]
    if response_class not in (["factor"], ["ordered"]):
        return []
    if architecture.outputs == 1 or len(levels) == architecture.outputs:
        return levels
    classes = _output_names(fit, architecture)
    if classes != levels[: len(classes)]:
        notify(
            f"This nnet was fitted to only some of its response's levels, so R's predict(type = 'class') calls "
            f"{listing(classes)} by the wrong names, {listing(levels[: len(classes)])}. nnport gives the right ones."
        )
    return classes
