"""What was learnt about a table's columns from the training rows, replayed on any later table."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from port.columns.table import Expected, Spelling, Table, TableLike, as_table
from port.errors import listing, notify
from port.r.standardize import centre_and_spread
from port.storage import Content
from port.tabular.inputs.column_types import infer
from port.tabular.inputs.features import Category, Feature, Number
from port.tabular.interfaces import Encoder, Values

MAX_POLYNOMIAL_TERMS = 2_000
MAX_FEATURES = 10_000
MAX_DESIGN_CELLS = 2_000_000_000
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Blueprint(Encoder):
    features: list[Feature]
    scaled: bool  # for networks and linear models; trees take the values as they are
    table_columns: list[str]  # all of the training table's, which name those of a file that has no header
    na: list[str]  # the user's own markers of a missing value
    # Polynomial features: the columns of the matrix that each multiplies, and its centre and scale.
    products: list[tuple[list[int], float, float]] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def headings(self) -> list[str]:
        """The name of each column of the matrix."""
        plain = [heading for feature in self.features for heading in feature.headings(self.scaled)]
        return plain + [" * ".join(plain[at] for at in factors) for factors, _, _ in self.products]

    @property
    def number_columns(self) -> list[int]:
        """The columns of the matrix that hold numbers and dates."""
        return [span.start for feature, span in self.spans() if isinstance(feature, Number)]

    def spans(self) -> Iterator[tuple[Feature, slice]]:
        start = 0
        for feature in self.features:
            yield feature, slice(start, start := start + len(feature.headings(self.scaled)))

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        categories = [feature.name for feature in self.features if isinstance(feature, Category)]
        spelling = Spelling.of({**reading, "na": [*self.na, *Spelling.of(reading).na]})
        commas = any(isinstance(feature, Number) and feature.decimal_comma for feature in self.features)
        expected = Expected(self.table_columns, target, "," if commas else None)
        return as_table(table, spelling, as_text=[target, *as_text, *categories], expected=expected)

    def read(self, table: Table) -> Values:
        found = [(feature.name, table.index.matches(feature.name)[:1]) for feature in self.features]
        exact = {at for name, own in found for at in own if table.names[at] == name}
        # One column must not stand in for two whose names are alike.
        absent = [name for name, own in found if not own or (own[0] in exact and table.names[own[0]] != name)]
        if absent:
            hint = " If the file has no header row, pass --no-header." if len(absent) == len(found) > 1 else ""
            raise ValueError(
                f"There is no column {listing(absent)} in {table.source}. It has {listing(table.names, 20)}.{hint}"
            )
        return [feature.read(table.named(feature.name)) for feature in self.features]

    def blocks(self, values: Values, rows: int, cells: int = _BLOCK_CELLS) -> Iterator[np.ndarray]:
        """The design matrix, a few rows at a time."""
        width, spans = len(self.headings), list(self.spans())
        size = max(cells // width, 1024)
        for start in range(0, rows, size):
            parts = [own[start : start + size] for own in values]
            block = np.empty((len(parts[0]), width), np.float32)
            for (feature, span), part in zip(spans, parts, strict=True):
                feature.write(part, block[:, span], self.scaled)
            for at, (factors, centre, scale) in enumerate(self.products, width - len(self.products)):
                block[:, at] = np.clip((block[:, factors].prod(axis=1, dtype=np.float64) - centre) / scale, -1e9, 1e9)
            yield block

    def matrix(self, values: Values) -> np.ndarray:
        """The whole float32 design matrix (rows, features)."""
        rows, width = len(values[0]), len(self.headings)
        if width > MAX_FEATURES or rows * width > MAX_DESIGN_CELLS:
            raise ValueError(
                f"The table makes {width:,} features in {rows:,} rows; the limits are {MAX_FEATURES:,} features and "
                f"{MAX_DESIGN_CELLS:,} cells. Drop some columns or rows."
            )
        matrix, start = np.empty((rows, width), np.float32), 0
        for block in self.blocks(values, rows):
            matrix[start : (start := start + len(block))] = block
        return matrix

    def with_products(self, values: Values, degree: int) -> "Blueprint":
        """Add every product of the numeric columns, up to `degree`."""
        numbers = self.number_columns
        terms = math.comb(len(numbers) + degree, degree) - len(numbers) - 1
        if terms > MAX_POLYNOMIAL_TERMS:
            raise ValueError(
                f"Degree {degree} on {len(numbers)} numeric columns makes {terms:,} polynomial terms, and the limit is "
                f"{MAX_POLYNOMIAL_TERMS:,}. Lower the degree, or drop some columns."
            )
        plain = self.matrix([own[:: -(-len(own) // 50_000)] for own in values])
        products = []
        for order in range(2, degree + 1):
            for factors in map(list, combinations_with_replacement(numbers, order)):
                centre, spread = centre_and_spread(plain[:, factors].prod(axis=1, dtype=np.float64))
                products += [(factors, centre, spread)] if spread > 1e-6 else []
        return replace(self, products=products)

    def to_content(self) -> Content:
        features = [{"class": type(feature).__name__, **asdict(feature)} for feature in self.features]
        return super().to_content() | {"features": features}

    @classmethod
    def from_content(cls, content: Content) -> "Blueprint":
        kinds: dict[str, type[Number] | type[Category]] = {"Number": Number, "Category": Category}
        features = [kinds[stored.pop("class")](**stored) for stored in content["features"]]
        products = [(factors, centre, scale) for factors, centre, scale in content["products"]]
        return cls(**content | {"features": features, "products": products})


def learn_blueprint(
    table: Table, *, scaled: bool, drop: Collection[str], categorical: Collection[str], numeric: Collection[str]
) -> Blueprint:
    """`table` holds the training rows, and `drop` includes the target."""
    kinds = {
        table.find(name): kind for kind, names in (("categorical", categorical), ("numeric", numeric)) for name in names
    }
    dropped = {at for name in drop for at in table.index.matches(name) or [table.find(name)]}
    positions = [at for at in range(len(table.names)) if at not in dropped]
    features, left_out = [], defaultdict(list)
    for at in positions:
        found = infer(table.column(at), kind=kinds.get(at), several=len(positions) > 2)
        if isinstance(found, str):
            left_out[found].append(table.names[at] or f"column {at + 1}")
        else:
            table.find(found.name)  # it must be the only one of its name
            features.append(found)
    reasons = "; ".join(f"{listing(names)} ({reason})" for reason, names in left_out.items())
    if not features:
        raise ValueError(
            f"{table.source} has no column to learn from{f': {reasons}' if reasons else ''}. Add inputs that vary."
        )
    if left_out:
        notify(f"Left out {reasons}.")
    return Blueprint(features, scaled, table.names, list(table.spelling.na))
