"""A table's columns, typed once, and what is learnt about them from the training rows and replayed on later tables."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from port._base.errors import explaining_memory, holding_notices, listing, notify
from port._base.registry import class_of
from port.columns.table import Column, Expected, Spelling, Table, TableLike, as_table
from port.columns.typed import CATEGORY, NUMBER, TypedColumn, type_column, unparsed
from port.r.standardize import centre_and_spread
from port.tabular.features import Feature, Number
from port.tabular.model import Encoder, Values

_DROPPED = "as asked"

MAX_POLYNOMIAL_TERMS = 2_000
MAX_FEATURES = 10_000
MAX_DESIGN_CELLS = 2_000_000_000
_CELLS_IN_CACHE = 2**18
_ROWS_TO_SCALE_PRODUCTS = 50_000


@dataclass(frozen=True, eq=False)
class TypedTable:
    columns: list[TypedColumn]  # all but the target, including those that are left out
    table_columns: list[str]  # the header, with the target
    na: list[str]  # the user's own markers of a missing value

    def __len__(self) -> int:
        return len(self.columns[0].values)

    @property
    def inputs(self) -> list[TypedColumn]:
        return [column for column in self.columns if not column.left_out]

    def named(self, name: str) -> TypedColumn:
        """The column of exactly this name."""
        return {column.name: column for column in self.columns}[name]

    def take(self, rows: np.ndarray) -> "TypedTable":
        return replace(self, columns=[column.take(rows) for column in self.columns])


def type_table(
    table: Table,
    target: str,
    *,
    drop: Collection[str] = (),
    categorical: Collection[str] = (),
    numeric: Collection[str] = (),
) -> TypedTable:
    """Type every column but the target, whose values play no part in it. A notice names the columns left out."""
    kinds = {table.find(name): CATEGORY for name in categorical} | {table.find(name): NUMBER for name in numeric}
    dropped = {position for name in drop for position in table.index.matches(name) or [table.find(name)]}
    target_position = table.find(target)
    only_input = len(table.names) - len(dropped | {target_position}) == 1
    columns, names_by_reason = [], defaultdict(list)
    for position in range(len(table.names)):
        if position == target_position:
            continue
        if position in dropped:
            columns.append(_dropped(table.column(position)))
            continue
        column = type_column(table.column(position), kinds.get(position), only_input=only_input)
        if column.left_out:
            names_by_reason[column.left_out].append(shown_name(column.name, position))
        columns.append(column)
    typed = TypedTable(columns, table.names, list(table.spelling.na))
    table.find_all([column.name for column in typed.inputs])  # each must be the only one of its name
    reasons = "; ".join(f"{listing(names)} ({reason})" for reason, names in names_by_reason.items())
    if not typed.inputs:
        raise ValueError(
            f"{table.source} has no column to learn from{f': {reasons}' if reasons else ''}. Add inputs that vary."
        )
    if reasons:
        notify(f"Left out {reasons}.")
    return typed


def shown_name(name: str, position: int) -> str:
    return name or f"column {position + 1}"


def _dropped(column: Column) -> TypedColumn:
    """A dropped column can still mark groups or time for a split. Faults in its cells are not reported."""
    try:
        with holding_notices():
            return replace(type_column(column), left_out=_DROPPED)
    except ValueError:
        return unparsed(column, _DROPPED)


@dataclass(frozen=True)
class Blueprint(Encoder):
    features: list[Feature]
    table_columns: list[str]  # all of the training table's, which name those of a file that has no header
    na: list[str]  # the user's own markers of a missing value
    left_out: dict[str, str] = field(default_factory=dict)  # the reason, for each column that is not an input
    # Polynomial features: the columns of the matrix that each multiplies, and its centre and scale.
    products: list[tuple[list[int], float, float]] = field(default_factory=list)

    @property
    def columns(self) -> list[str]:
        return [feature.name for feature in self.features]

    @cached_property
    def headings(self) -> list[str]:
        plain = [heading for feature in self.features for heading in feature.headings]
        return plain + [" * ".join(plain[at] for at in factors) for factors, _, _ in self.products]

    @property
    def number_columns(self) -> list[int]:
        """The columns of the matrix that hold numbers and dates."""
        return [span.start for feature, span in self.spans() if feature.is_number]

    def spans(self) -> Iterator[tuple[Feature, slice]]:
        """Each feature with its columns of the matrix."""
        stop = 0
        for feature in self.features:
            start, stop = stop, stop + len(feature.headings)
            yield feature, slice(start, stop)

    def descriptions(self) -> dict[str, str]:
        """How each column but the target was read, or why it was left out, in the order of the training table."""
        features, words = {feature.name: feature for feature in self.features}, {}
        for position, name in enumerate(self.table_columns):
            if name in features:
                words[name] = features[name].describe()
            elif name in self.left_out:
                words[shown_name(name, position)] = f"left out: {self.left_out[name]}"
        return words

    def open(self, table: TableLike, target: str, as_text: Collection[str], reading: Mapping[str, Any]) -> Table:
        levels = [feature.name for feature in self.features if not feature.is_number]
        spelling = Spelling.of({**reading, "na": [*self.na, *Spelling.of(reading).na]})
        commas = any(isinstance(feature, Number) and feature.decimal_comma for feature in self.features)
        expected = Expected(self.table_columns, target, "," if commas else None)
        return as_table(table, spelling, as_text=[target, *as_text, *levels], expected=expected)

    def read(self, table: Table) -> Values:
        columns = map(table.column, table.find_all(self.columns))
        return [feature.read(column) for feature, column in zip(self.features, columns, strict=True)]

    def encode(self, typed: TypedTable) -> Values:
        """The values of any rows of the table that it was learnt from, which are not parsed again."""
        return [feature.encode(column) for feature, column in zip(self.features, typed.inputs, strict=True)]

    @explaining_memory
    def matrix(self, values: Values) -> np.ndarray:
        """The float32 design matrix (rows, headings)."""
        rows, width = len(values[0]), len(self.headings)
        if width > MAX_FEATURES or rows * width > MAX_DESIGN_CELLS:
            raise ValueError(
                f"The table makes {width:,} features in {rows:,} rows; the limits are {MAX_FEATURES:,} features and "
                f"{MAX_DESIGN_CELLS:,} cells. Drop some columns or rows."
            )
        matrix, spans = np.empty((rows, width), np.float32), list(self.spans())
        size = max(_CELLS_IN_CACHE // width, 1024)
        for start in range(0, rows, size):
            block = matrix[start : start + size]
            for (feature, span), column in zip(spans, values, strict=True):
                feature.write(column[start : start + size], block[:, span])
            for at, (factors, centre, scale) in enumerate(self.products, width - len(self.products)):
                block[:, at] = np.clip((block[:, factors].prod(axis=1, dtype=np.float64) - centre) / scale, -1e9, 1e9)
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
        step = math.ceil(len(values[0]) / _ROWS_TO_SCALE_PRODUCTS)
        plain = self.matrix([column[::step] for column in values])
        products = []
        for order in range(2, degree + 1):
            for factors in map(list, combinations_with_replacement(numbers, order)):
                centre, spread = centre_and_spread(plain[:, factors].prod(axis=1, dtype=np.float64))
                if spread > 1e-6:
                    products.append((factors, centre, spread))
        return replace(self, products=products)


def learn_blueprint(typed: TypedTable, *, scaled: bool) -> Blueprint:
    """`typed` holds the training rows. `scaled` is for a network or a linear model, and not for trees."""
    features = []
    for column in typed.inputs:
        registered: Any = class_of(column.kind)
        features.append(registered.learn(column, scaled))
    left_out = {column.name: column.left_out for column in typed.columns if column.left_out}
    return Blueprint(features, typed.table_columns, typed.na, left_out)
