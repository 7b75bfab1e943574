"""The `r_pair` fixture. pytest loads this module in every run, so it imports nothing until a test asks for it."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from port.parity.pairs.fixture import Oracles
    from port.parity.pairs.pair import Pair


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("nnport", "checking Python against R")
    group.addoption("--record-r", action="store_true", help="store live R's answers to r_pair beside each test file")
    group.addoption("--stored-r", action="store_true", help="use the stored answers even where R is installed")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Iterator[None]:
    """A property-based test that uses `r_pair` needs some preparation."""
    fixtures = getattr(item, "funcargs", None) or {}
    if "r_pair" in fixtures and getattr(getattr(item, "function", None), "is_hypothesis_test", False):
        with fixtures["r_oracles"].under_hypothesis():
            yield
    else:
        yield


@pytest.fixture(scope="session")
def r_oracles(request: pytest.FixtureRequest) -> Iterator["Oracles"]:
    """Where the tests of this run get R's answers."""
    from port.parity.pairs.fixture import Oracles

    oracles = Oracles(record=request.config.getoption("--record-r"), stored=request.config.getoption("--stored-r"))
    yield oracles
    oracles.save()


# One for the module, since hypothesis refuses a fixture that is made for each test.
@pytest.fixture(scope="module")
def r_pair(request: pytest.FixtureRequest, r_oracles: "Oracles") -> Callable[..., "Pair"]:
    """Takes the arguments of `port.parity.Pair`, and makes one on live R, or on its stored answers if R is absent."""
    from port.parity.pairs.pair import Pair

    def make(r_function: str, function: Callable[..., Any], r_file: Any = None, *args: Any, **options: Any) -> Pair:
        if r_file is not None and (request.path.parent / r_file).exists():
            r_file = request.path.parent / r_file
        return Pair(r_function, function, r_file, *args, oracle=r_oracles.for_file(Path(request.path)), **options)

    return make
