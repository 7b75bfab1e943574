import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from port.tabular.float_text import float_texts


def assert_as_repr(numbers):
    assert float_texts(np.array(numbers, np.float64)).astype(str).tolist() == [repr(float(x)) for x in numbers]


@given(st.lists(st.floats()))
def test_any_floats_are_written_as_repr_writes_them(numbers):
    assert_as_repr(numbers)


def test_numbers_of_every_size_and_length_are_written_as_repr_writes_them():
    rng = np.random.default_rng(0)
    spread = rng.normal(size=20_000) * 10 ** rng.uniform(-6, 17, 20_000)
    edges = np.concatenate([10.0 ** np.arange(-6, 18), 2.0 ** np.arange(-20, 60)])
    assert_as_repr([*spread, *spread.round(3), *edges, *np.nextafter(edges, 0), *np.nextafter(edges, np.inf)])
