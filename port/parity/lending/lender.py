"""Hand out R's draws, and note each request that they do not fit."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from port._base.errors import counted
from port.parity.lending.distributions import (
    DISTRIBUTIONS,
    HIDDEN,
    WITH_REPLACEMENT,
    WITHOUT_REPLACEMENT,
    may_stand_for,
)
from port.parity.lending.faults import NEVER_GOT, Fault, Misfit
from port.parity.lending.queues import Calls, Queue, Span
from port.parity.running.sources import Line

_SAME_SHAPE = 1e-6  # relative. A parameter may come from a fit, and no slip is this small.
_SAME_PLACE = 1e-12  # a location and a scale this close to R's get R's very numbers
_SAMPLES_AHEAD = 100  # that are searched for one that fits


class Lender:
    """Each method gives the draws, or None if Python must use its own. `where` gives the user's line, and the time."""

    def __init__(self, calls: Mapping[str, Calls], where: Callable[[], tuple[Line | None, float]]) -> None:
        self._queues = {
            function: Queue(function, each) for function, each in calls.items() if function in DISTRIBUTIONS
        }
        self._hidden = calls[HIDDEN].numbers if HIDDEN in calls else np.empty(0)
        self._r_seedings = calls["set.seed"].numbers if "set.seed" in calls else np.empty(0)
        self._where = where
        self._faults: dict[tuple[Misfit, Line | None], Fault] = {}
        # For each function, the request to blame if its count is off, and whether that one ended inside a call of R's.
        self._suspects: dict[str, tuple[Line | None, float, bool]] = {}
        self._passed_over: list[int] = []  # R's samples that a later one was lent before
        self._seedings: dict[Hashable, list[int]] = {}  # how far each queue had got
        self._is_repeating = False  # Python, where R is not

    @property
    def asked(self) -> int:
        """The number of draws that Python has asked for, of distributions that R draws from."""
        return sum(queue.asked for queue in self._queues.values())

    def numbers(self, function: str, size: Any, *parameters: Any) -> Any:
        """The `parameters` are a location, a scale and any shapes. By default they are those of a standard draw."""
        parameters, queue = parameters or (0.0, 1.0), self._queue(function)
        if queue is None:
            return None
        if size is None and 0 < queue.asked < queue.size and (single := _single_draw(queue, parameters)) is not None:
            queue.asked += 1
            return single
        shape = np.broadcast_shapes(*map(np.shape, parameters)) if size is None else tuple(np.atleast_1d(size).tolist())
        start = self._take(queue, math.prod(shape))
        if start is None:
            return None
        order = queue.order(shape, start)
        values, *theirs = (
            it[start : queue.asked].reshape(shape, order=order) for it in (queue.values, *queue.parameters)
        )
        mine = [np.asarray(each, float) for each in parameters]
        if not _are_close(mine[2:], theirs[2:], _SAME_SHAPE):
            self._note_parameters(Misfit.DIFFERENT, queue, start, mine, theirs)
            return None
        if not _are_close(mine[:2], theirs[:2], _SAME_PLACE):
            # A standard draw says nothing yet: SciPy, like many people, scales it afterwards.
            chosen = [at for at, standard in enumerate((0, 1)) if (mine[at] != standard).any()]
            if not _are_close([mine[at] for at in chosen], [theirs[at] for at in chosen], _SAME_SHAPE):
                self._note_parameters(Misfit.RESCALED, queue, start, mine, theirs)
            values = mine[0] + mine[1] * (values - theirs[0]) / np.where(theirs[1] == 0, 1, theirs[1])
        return values.item() if size is None and not shape else np.array(values, order="C")

    def with_replacement(self, count: Any, size: Any, weights: Any = None) -> Any:
        """Positions from 0 among `count` items."""
        queue = self._queues.get(WITH_REPLACEMENT)
        start = queue.asked if queue else 0
        positions = self.numbers(WITH_REPLACEMENT, size, 0.0, 1.0, count)
        if queue is None or positions is None or (weights is None and not len(queue.calls.second.numbers)):
            return positions
        return positions if all(self._has_weights(queue, call, weights) for call in queue.calls_from(start)) else None

    def without_replacement(self, count: int, size: int | None = None, weights: Any = None) -> np.ndarray | None:
        """With no `size`, a permutation that begins with R's sample."""
        if (size or self.size_of_next_sample(count)) == 1:  # which is the same with replacement
            first = self.with_replacement(count, 1, weights)
            return None if first is None else completed(first, count)[:size]
        queue = self._queue(WITHOUT_REPLACEMENT)
        call = self._take_sample(queue, count, size) if queue else None
        if queue is None or call is None:
            return None
        positions, r_count = queue.calls.values[call].astype(np.int64) - 1, int(queue.calls.first[call][0])
        if count != r_count or size not in (None, len(positions)):
            misfit = Misfit.RESCALED if count == r_count else Misfit.DIFFERENT
            sides = f"{size or count:,} of {count:,} items", f"{len(positions):,} of {r_count:,} items"
            self._note(misfit, queue, call, sides, "Sample as many items as R does, from as many.")
        if count != r_count or not self._has_weights(queue, call, weights):
            return None
        return positions if size == len(positions) else completed(positions, count)[:size]

    def size_of_next_sample(self, count: int) -> int | None:
        """If R's next sample without replacement is from `count` items."""
        for queue in filter(None, map(self._queues.get, (WITHOUT_REPLACEMENT, WITH_REPLACEMENT))):
            call = queue.call_at(queue.asked)
            if queue.asked < queue.size and queue.calls.first[call][0] == count:
                size = int(queue.calls.values.sizes[call])
                return size if queue.function == WITHOUT_REPLACEMENT or size == 1 else None
        return None

    def rows(self, function: str, size: Any, width: int, first: Any, second: Any) -> np.ndarray | None:
        """Draws that are each a vector: multinomial, or multivariate normal."""
        queue, shape = self._queue(function), (*(() if size is None else np.atleast_1d(size).tolist()), width)
        start = self._take(queue, math.prod(shape)) if queue else None
        if queue is None or start is None:
            return None
        mine = [np.ravel(np.asarray(each, float), order="F") for each in (first, second)]
        for call in queue.calls_from(start):
            theirs = [queue.calls.first[call], queue.calls.second[call]]
            if function == "rmultinom":  # which takes weights
                theirs[1] = theirs[1] / theirs[1].sum()
            if list(map(len, mine)) != list(map(len, theirs)) or not _are_close(mine, theirs, _SAME_SHAPE):
                self._note_parameters(Misfit.DIFFERENT, queue, start, [None, None, *mine], [None, None, *theirs])
                return None
        return queue.values[start : queue.asked].reshape(shape).copy()

    def seeded(self, how: Hashable) -> None:
        """Seeds are ignored, unless a loop sets one again and R does not. Alone, Python would repeat its draws."""
        queues = list(self._queues.values())
        before = self._seedings.setdefault(how, [queue.asked for queue in queues])
        for queue, start in zip(queues, before, strict=True):
            if start < queue.asked < queue.size:
                call = queue.call_at(queue.asked)
                first, last = queue.calls.numbers[[queue.call_at(start), call]]
                if not ((self._r_seedings > first) & (self._r_seedings < last)).any():
                    self._is_repeating = True
                    sides = "the same seed again, and so the same draws", "new draws"
                    self._note(Misfit.DIFFERENT, queue, call, sides, "Set the seed once, before the loop.")

    def refuse(self, reason: str) -> None:
        self._add(Fault(Misfit.UNLENT, *self._where(), reason))

    def faults(self) -> list[Fault]:
        """Once the code has ended. The earliest comes first."""
        return sorted([*self._faults.values(), *self._wrong_counts()], key=lambda fault: fault.time)

    def why_not_lent(self, span: Span | None = None) -> str | None:
        """Why some of R's draws, or of those in `span`, never reached Python."""

        def has_any(calls: np.ndarray) -> bool:
            return bool(len(calls) if span is None else ((calls >= span[0]) & (calls < span[1])).any())

        if has_any(self._hidden):
            return f"{NEVER_GOT}: it draws in compiled code, or from a distribution that cannot be lent"
        for function, queue in self._queues.items():
            passed_over = self._passed_over if function == WITHOUT_REPLACEMENT else []
            if has_any(queue.calls.numbers[passed_over] if queue.asked else queue.calls.numbers):
                return f"{NEVER_GOT}: those of {function}, which is NumPy's {queue.distribution.numpy}"
        return None

    def _wrong_counts(self) -> Iterator[Fault]:
        is_in_doubt = len(self._hidden) or any(misfit is Misfit.UNLENT for misfit, _ in self._faults)
        for function, (line, moment, is_uneven) in self._suspects.items():
            queue = self._queues[function]
            yours, expected = (
                f"{counted(it, 'draw')} from {queue.distribution.numpy}" for it in (queue.asked, queue.size)
            )
            if queue.asked != queue.size and is_in_doubt:
                yield Fault(Misfit.UNLENT, line, moment, f"Python makes {yours}, and R {queue.size:,}", is_vague=True)
            elif queue.asked != queue.size:
                hint, r_call = "Draw as many numbers as R does.", (function, int(queue.calls.numbers[0]))
                yield Fault(Misfit.COUNT, line, moment, yours, expected, hint, r_call, is_vague=not is_uneven)

    def _queue(self, function: str) -> Queue | None:
        """If R has none of these draws, the request is noted."""
        if self._is_repeating:
            return None
        if function in self._queues:
            return self._queues[function]
        yours, (line, moment) = f"draws from {DISTRIBUTIONS[function].numpy}", self._where()
        unasked = [queue for queue in self._queues.values() if not queue.asked]
        is_transformed = function == "runif" and line is not None and ("ppf(" in line.text or "log(" in line.text)
        if len(self._hidden) or any(is_transformed or may_stand_for(function, it.function) for it in unasked):
            self.refuse(f"Python {yours}, which may be another way to what R draws")
        elif unasked:
            queue = unasked[0]
            hint = f"R draws with {queue.function}, which is NumPy's {queue.distribution.numpy}."
            self._note(Misfit.DIFFERENT, queue, 0, (yours, f"draws from {queue.function}"), hint)
        else:
            self._add(Fault(Misfit.DIFFERENT, line, moment, yours, "no such draws", "R draws nothing like this."))
        return None

    def _take(self, queue: Queue, count: int) -> int | None:
        """Where the next `count` draws start, if R has that many.

        A request for several that ends inside one of R's calls is the likeliest cause of a wrong total.
        """
        start, end = queue.asked, queue.asked + count
        suspect = self._suspects.get(queue.function)
        if suspect is None or not suspect[2]:
            ends_inside = count > 1 and start < queue.size and not queue.ends_a_call(end)
            if suspect is None or ends_inside:
                self._suspects[queue.function] = *self._where(), ends_inside
        queue.asked = end
        return start if end <= queue.size else None

    def _take_sample(self, queue: Queue, count: int, size: int | None) -> int | None:
        """The next of R's samples; or a later one that fits, past those of a package such as kmeans."""
        sizes, first = queue.calls.values.sizes, queue.call_at(queue.asked)
        ahead = range(first, min(first + _SAMPLES_AHEAD, len(sizes)))
        fitting = (call for call in ahead if queue.calls.first[call][0] == count and size in (None, sizes[call]))
        call = next(fitting, first)
        self._passed_over += range(first, call)
        taken = int(sizes[first : call + 1].sum()) or size or count
        return None if self._take(queue, taken) is None else call

    def _has_weights(self, queue: Queue, call: int, weights: Any) -> bool:
        given = np.asarray([] if weights is None else weights, float), queue.calls.second[call]
        if not any(map(len, given)):
            return True
        count = int(queue.calls.first[call][0])
        mine, theirs = (each / each.sum() if len(each) else np.full(count, 1 / count) for each in given)
        if _are_close([mine], [theirs], _SAME_SHAPE):
            return True
        sides = _call("choice", [("p", mine)]), _call("choice", [("p", theirs)])
        self._note(Misfit.DIFFERENT, queue, call, sides, "Give it R's probabilities.")
        return False

    def _note_parameters(self, misfit: Misfit, queue: Queue, start: int, mine: list[Any], theirs: list[Any]) -> None:
        distribution, call = queue.distribution, queue.call_at(start)

        def in_numpy(parameters: list[Any]) -> str:
            named = list(zip(distribution.parameters, parameters, strict=True))
            return _call(distribution.numpy, named[2:] + named[:2])

        in_r = zip(distribution.r_parameters, (queue.calls.first[call], queue.calls.second[call]), strict=False)
        hint = f"R's draws are {in_numpy(theirs)} in NumPy. {distribution.remark}".strip()
        self._note(misfit, queue, call, (in_numpy(mine), _call(queue.function, in_r)), hint)

    def _note(self, misfit: Misfit, queue: Queue, call: int, sides: tuple[str, str], hint: str) -> None:
        self._add(Fault(misfit, *self._where(), *sides, hint, (queue.function, int(queue.calls.numbers[call]))))

    def _add(self, fault: Fault) -> None:
        self._faults.setdefault((fault.misfit, fault.line), fault)


def _single_draw(queue: Queue, parameters: Sequence[Any]) -> Any:
    """The next draw, if it has these very parameters. Loops of single draws are common, so this is quick."""
    position = queue.asked
    for mine, theirs in zip(parameters, queue.parameters, strict=True):
        if not isinstance(mine, (int, float)) or not math.isclose(mine, theirs.item(position), rel_tol=_SAME_PLACE):
            return None
    return queue.values.item(position)


def _are_close(mine: Sequence[np.ndarray], theirs: Sequence[np.ndarray], tolerance: float) -> bool:
    for one, other in zip(mine, theirs, strict=True):
        if other.size > 1 and not any(other.strides):  # one number for all the draws
            other = other.flat[0]
        if not (np.abs(one - other) <= tolerance * np.abs(other)).all():
            return False
    return True


def completed(positions: np.ndarray, count: int) -> np.ndarray:
    """A permutation that begins with these positions."""
    is_left = np.ones(count, bool)
    is_left[positions] = False
    return np.concatenate([positions, np.flatnonzero(is_left)])


def _call(function: str, parameters: Iterable[tuple[str | None, np.ndarray]]) -> str:
    def text(values: np.ndarray) -> str:
        first = [f"{value:.6g}" for value in values.flat[:4]]
        return first[0] if len(set(first)) == 1 else f"[{', '.join(first[:3])}{', ...' if len(first) > 3 else ''}]"

    given = [f"{name}={text(values)}" for name, values in parameters if name and np.size(values)]
    return f"{function}({', '.join(given)})"
