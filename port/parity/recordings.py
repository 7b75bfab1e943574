"""What recordings of R share: traces and values as content for `port._base.storage`."""

from dataclasses import asdict
from typing import Any

import numpy as np

from port._base.storage import Content
from port.parity.comparing.tracing import Assignment, Trace
from port.parity.comparing.values import Cells, Items, Names, Opaque, Value, comparable
from port.parity.running.sources import Line


def store_trace(trace: Trace) -> Content:
    """A trace as JSON data and numeric arrays. It holds the values of the call, and its source lines."""
    return vars(trace) | {
        "assignments": [
            vars(step) | {"line": _stored_record(step.line), "value": _stored(comparable(step.value))}
            for step in trace.assignments
        ],
        "result": _stored(comparable(trace.result)),
        "last_line": _stored_record(trace.last_line),
        "arguments": {name: _stored(comparable(value)) for name, value in trace.arguments.items()},
    }


def load_trace(content: Content) -> Trace:
    """The trace that `store_trace` was given."""
    parts = {
        "assignments": [
            Assignment(**step | {"line": _record(Line, step["line"]), "value": _loaded(step["value"])})
            for step in content["assignments"]
        ],
        "result": _loaded(content["result"]),
        "last_line": _record(Line, content["last_line"]),
        "arguments": {name: _loaded(value) for name, value in content["arguments"].items()},
    }
    return Trace(**content | parts)


def _stored(value: Value) -> Any:
    if value is None or isinstance(value, Opaque):
        return _stored_record(value)
    if isinstance(value, Items):
        names = {"names": _stored_record(value.names), "row_names": _stored_record(value.row_names)}
        return {"items": list(map(_stored, value.values)), "is_table": value.is_table, **names}
    flat = value.values.ravel()
    return vars(value) | {
        "values": flat.tolist() if value.kind == "text" else flat.view(float),
        "type": flat.dtype.name,
        "shape": value.values.shape,
        "names": [(axis, asdict(names)) for axis, names in value.names.items()],
    }


def _loaded(content: Any) -> Value:
    if content is None or "description" in content:
        return _record(Opaque, content)
    if "items" in content:
        names, row_names = _record(Names, content["names"]), _record(Names, content["row_names"])
        return Items(list(map(_loaded, content["items"])), names, content["is_table"], row_names)
    flat = np.array(content["values"], object) if content["kind"] == "text" else content["values"].view(content["type"])
    axes = {axis: Names(**names) for axis, names in content["names"]}
    values = flat.reshape(content["shape"])
    return Cells(values, content["kind"], axes, content["levels"], content["unit"], content.get("zone"))


def _stored_record(record: Any) -> Content | None:
    return None if record is None else asdict(record)


def _record(kind: type, content: Content | None) -> Any:
    return None if content is None else kind(**content)
