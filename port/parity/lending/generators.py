"""Python's generators, replaced by ones that ask the current `Lender` first. With no lender they are as they were."""

import copy
import functools
import linecache
import random
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType
from typing import Any

import numpy as np

from port.parity.lending.lender import Lender
from port.parity.lending.requests import NOTHING, NUMPY, STANDARD_LIBRARY, Request, for_library
from port.parity.running.sources import Line, Source
from port.r.random import Random

_LIBRARY_FOLDERS = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
# What these draw is for a plot or a file's name, or is part of a draw that is Python's own already.
_BYSTANDERS = {"matplotlib", "seaborn", "plotnine", "plotly", "numpy", *sys.stdlib_module_names}
_NO_DRAWS = {"seed", "spawn", "get_state", "set_state", "getstate", "setstate"}

_Generator, _RandomState, _default_rng = np.random.Generator, np.random.RandomState, np.random.default_rng
_lender: Lender | None = None
_for_good = ExitStack()
_is_installed = False


def _asking_first(name: str, request: Request | None, own: Callable[..., Any]) -> Callable[..., Any]:
    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        if _lender is not None:
            caller = sys._getframe(1)
            is_users = _is_users(caller.f_code.co_filename) and caller.f_globals is not _GLOBALS
            chosen = request if is_users else _for_library(caller, request)
            if is_users and request is None:
                _lender.refuse(f"Python draws with {name}, to which R's draws cannot be lent")
            if chosen and (values := chosen(_lender, *args, **kwargs)) is not None:
                return None if values is NOTHING else values
        return own(self, *args, **kwargs)

    method.__name__ = name
    return method


_GLOBALS = globals()


@functools.cache
def _is_users(file: str) -> bool:
    return not file.startswith(_LIBRARY_FOLDERS) and not file.endswith(_OWN_FILES)


_OWN_FILES = (__file__, Random.__init__.__code__.co_filename)


def _for_library(caller: FrameType, request: Request | None) -> Request | None:
    module = caller.f_globals.get("__name__", "")
    library = module.partition(".")[0]
    if library in _BYSTANDERS or caller.f_code.co_filename.endswith(_OWN_FILES):
        return None
    chosen = request and for_library(module, caller.f_locals, request)
    if chosen is None and _lender is not None:
        _lender.refuse(f"{library} draws random numbers in a way of its own")
    return chosen


def _lending_subclass(base: type, requests: dict[str, Request]) -> Any:
    """It passes for its base in `isinstance`, since it takes the base's name."""

    class Passing(type(base)):  # type: ignore[misc]
        def __instancecheck__(cls, value: Any) -> bool:
            if cls.__base__ is not base:
                return type.__instancecheck__(cls, value)
            return isinstance(value, base) or type(value).__name__ == "LentSeed"

    def start(self: Any, *seeds: Any, **named: Any) -> None:
        base.__init__(self, *map(_plain, seeds), **{name: _plain(seed) for name, seed in named.items()})  # type: ignore[misc]

    def seed(self: Any, *seeds: Any, **named: Any) -> None:
        base.seed(self, *map(_plain, seeds), **{name: _plain(it) for name, it in named.items()})  # type: ignore[attr-defined]

    names = [name for name in dir(base) if name[0] != "_" and name not in _NO_DRAWS and callable(getattr(base, name))]
    methods: dict[str, Any] = {name: _asking_first(name, requests.get(name), getattr(base, name)) for name in names}
    methods |= {"__init__": start, "__module__": __name__} | ({"seed": seed} if hasattr(base, "seed") else {})
    return Passing(f"Lent{base.__name__}", (base,), methods)


def _plain(seed: Any) -> Any:
    """A seed that Python's own generator takes. The lender hears of it, and of the calls that lead here."""
    if _lender is not None and isinstance(seed, int):
        _lender.seeded((seed, *((frame.f_code, frame.f_lasti) for frame, _ in traceback.walk_stack(sys._getframe()))))
    return 1 if isinstance(seed, Random) else seed


LentGenerator = _lending_subclass(_Generator, NUMPY)
LentRandomState = _lending_subclass(_RandomState, NUMPY)
LentRandom = _lending_subclass(random.Random, STANDARD_LIBRARY)


class LentSeed(LentGenerator, Random):  # type: ignore[misc, valid-type]
    """For a parameter named `seed` or `rng`: R's stream, which also serves wherever a seed or a generator does."""

    def __init__(self, stream: Random) -> None:
        _Generator.__init__(self, np.random.PCG64(1))
        Random.__init__(self, stream)

    def __getattr__(self, name: str) -> Any:
        """The older names, such as `randint`."""
        if name not in NUMPY:
            raise AttributeError(f"A generator has no attribute {name!r}")
        return getattr(np.random, name)

    def __add__(self, _: Any) -> "LentSeed":
        return self

    __radd__ = __add__

    def __deepcopy__(self, _: Any) -> "LentSeed":
        return LentSeed(Random.from_state(copy.copy(self.state)))


def _lent_default_rng(seed: Any = None) -> Any:
    return (
        seed
        if isinstance(seed, Random) and isinstance(seed, _Generator)
        else LentGenerator(_default_rng(_plain(seed)).bit_generator)
    )


@functools.cache
def _replacements() -> list[tuple[Any, dict[str, Any]]]:
    """For each module, what takes the place of its names."""
    state, plain = LentRandomState(1), LentRandom(1)

    def methods(module: Any, instance: Any) -> dict[str, Any]:
        return {
            name: getattr(instance, name) for name in vars(type(instance)) if name[0] != "_" and hasattr(module, name)
        }

    classes = {"default_rng": _lent_default_rng, "Generator": LentGenerator, "RandomState": LentRandomState}
    older_names = dict.fromkeys(("sample", "ranf"), state.random_sample)
    return [
        (np.random, methods(np.random, state) | older_names | classes),
        (np.random.mtrand, {"_rand": state}),
        (random, methods(random, plain) | {"Random": LentRandom}),
    ]


@contextmanager
def _installed(function: Any) -> Iterator[None]:
    """Code that was imported before has its own references, as after `from numpy.random import rand`."""
    global _is_installed
    changes = [(vars(module), name, new) for module, names in _replacements() for name, new in names.items()]
    by_identity = {id(home[name]): new for home, name, new in changes}
    scipy = vars(sys.modules["scipy.stats"]).values() if "scipy.stats" in sys.modules and function else ()
    homes = [
        getattr(function, "__globals__", {}),
        *(vars(it) for it in scipy if hasattr(it, "_random_state") and not isinstance(it, type)),
    ]
    for home in homes:
        for name, value in home.items():
            new = by_identity.get(id(value)) or _lent_version(value)
            changes += [] if new is None else [(home, name, new)]
    originals = [(home, name, home[name]) for home, name, _ in changes]
    try:
        _is_installed = True
        for home, name, new in changes:
            home[name] = new
        yield
    finally:
        _is_installed = False
        for home, name, original in originals:
            home[name] = original


def _lent_version(value: Any) -> Any:
    """Of a generator that was made before, one that leaves its state alone."""
    lent = {_Generator: _lent_default_rng, _RandomState: LentRandomState, random.Random: LentRandom}.get(type(value))
    return lent(1) if lent else None


def install_for_good() -> None:
    """In a worker, before the user's code imports anything."""
    _for_good.enter_context(_installed(None))


@contextmanager
def lending(lender: Lender | None, function: Any = None) -> Iterator[None]:
    """Within this, Python draws from `lender`. Everything is put back afterwards, also in the module of `function`."""
    global _lender
    with ExitStack() as stack:
        if not _is_installed:
            stack.enter_context(_installed(function))
        before, _lender = _lender, lender
        try:
            yield
        finally:
            _lender = before


def users_line(source: Source | None) -> Line | None:
    """The line of the user's code that is running."""
    frame: FrameType | None = sys._getframe(1)
    while frame and (
        not _is_users(frame.f_code.co_filename) or frame.f_globals.get("__name__", "").startswith("port.")
    ):
        frame = frame.f_back
    if frame is None or (source and frame.f_code.co_filename == source.name):
        return source.line(frame.f_lineno) if frame and source else None
    file, number = frame.f_code.co_filename, frame.f_lineno
    return Line(file, number, linecache.getline(file, number).strip(), f"line {number}")
