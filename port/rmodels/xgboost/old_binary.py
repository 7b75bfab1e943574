"""The binary form in which xgboost stored a model before version 1.3, as the document that it stores today."""

import io
import struct
from typing import Any

import numpy as np

_NODE = np.dtype([("parent", "<i4"), ("left", "<i4"), ("right", "<i4"), ("feature", "<u4"), ("split", "<f4")])
_STATISTICS_BYTES = 16  # of each node, which prediction does not need
_MISSING_GOES_LEFT = 2**31  # a bit of a node's feature


def learner_of(data: bytes) -> dict[str, Any]:
    stream = io.BytesIO(data)

    def fields(layout: str) -> tuple[Any, ...]:
        return struct.unpack(layout, stream.read(struct.calcsize(layout)))

    def text() -> str:
        return stream.read(*fields("<Q")).decode()

    try:
        base_score, inputs, classes, has_attributes, major_version = fields("<fIii4xI112x")
        objective, booster = text(), text()
        if booster != "gbtree":
            raise ValueError(f"The booster {booster!r} is not supported in a fit from before xgboost 1.3.")
        trees = []
        for _ in range(*fields("<i156x")):
            (size,) = fields("<4xI140x")
            trees.append(_tree(np.frombuffer(stream.read(size * _NODE.itemsize), _NODE)))
            stream.read(size * _STATISTICS_BYTES)
        model = {"trees": trees, "tree_info": fields(f"<{len(trees)}i"), "gbtree_model_param": {}}
        attributes = {text(): text() for _ in range(*fields("<Q"))} if has_attributes else {}
    except struct.error as error:
        raise ValueError("It is incomplete or has been changed: its trees end too soon.") from error
    sizes = {"base_score": str(base_score), "num_feature": inputs, "num_class": classes}
    return {
        "objective": {"name": objective},
        "learner_model_param": sizes | {"base_score_is_linked": major_version == 0},
        "gradient_booster": {"name": booster, "model": model},
        "attributes": attributes,
    }


def _tree(nodes: np.ndarray) -> dict[str, Any]:
    return {
        "left_children": nodes["left"],
        "right_children": nodes["right"],
        "split_indices": nodes["feature"] % _MISSING_GOES_LEFT,
        "default_left": nodes["feature"] >= _MISSING_GOES_LEFT,
        "split_conditions": nodes["split"],
        "tree_param": {"size_leaf_vector": 0},
    }
