"""An R function and its Python twin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any, Protocol

from port._base.files import StrPath
from port.parity.comparing.blame import Arguments, fresh_copy
from port.parity.comparing.closeness import USUAL
from port.parity.comparing.divergence import Divergence
from port.parity.comparing.names import python_name
from port.parity.comparing.rules import new_rule
from port.parity.comparing.tracing import Trace
from port.parity.lending.faults import LENT
from port.parity.pairs.live import LIVE_R, Question, Reply
from port.parity.running.python_files import has_open_output, on_scratch_files
from port.parity.running.scratch import keeping
from port.parity.running.sources import read_r
from port.parity.running.worker import check_timeout
from port.parity.twins import Twin, parameters_of, random_parameters
from port.parity.verdicts import AGREES, DIFFERS, FAILED, INCOMPLETE, PASSED, SKIPPED
from port.r.random import seed_number
from port.r.rds import RObject, from_python, serialize, to_python, unserialize

_DEFAULT_SEED = 1  # so that a check gives the same verdict each time


class Oracle(Protocol):
    """Live R, or its stored answers."""

    def reply(self, question: Question) -> Reply: ...

    def trace(self, question: Question) -> Trace | None: ...


@dataclass(frozen=True)
class PairResult:
    """The result of `Pair.check`. It is true if the two sides agree.

    Attributes
    ----------
    passed : bool
    verdict : str
        "agrees", "differs" or "not checked".
    divergence : Divergence or None
        Where they part.
    reason : str or None
        Why the call is not checked.
    largest_error : float
        Relative to R's number.
    excused_gap : float
        The largest gap between tiny numbers that was taken for rounding noise.
    remarks : tuple of str
        On a call that agrees: the parts of a fit that were not compared, and the tolerance that it needed.

    Examples
    --------
    >>> import numpy as np
    >>> from port.parity import Pair
    >>> Pair("stats::sd", np.std).check([1, 2, 4]).verdict
    'differs'
    """

    function: str
    verdict: str
    divergence: Divergence | None = None
    reason: str | None = None
    largest_error: float = 0.0
    excused_gap: float = 0.0
    remarks: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.verdict == AGREES

    @property
    def divergences(self) -> list[Divergence]:
        return [self.divergence] if self.divergence else []

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data.

        Returns
        -------
        dict
            `passed`, `verdict`, `functions` and `divergences`, as `verify` gives them, `reason` and `largest_error`.
        """
        return {
            "passed": self.passed,
            "verdict": PASSED if self.passed else FAILED if self.divergence else INCOMPLETE,
            "functions": {self.function: self.verdict},
            "divergences": [divergence.to_dict() for divergence in self.divergences],
            "reason": self.reason,
            "largest_error": self.largest_error,
        }

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        if self.passed:
            return f"{self.function} agrees with R."
        return str(self.divergence or f"{self.function} is not checked: {self.reason}.")


class Pair:
    """An R function and its Python twin, to be checked on arguments given in Python.

    R runs in a process of its own, which is started with the first pair for a file and then kept.

    Parameters
    ----------
    r_function : str
        The name of a function in `r_file`, or of a package's, as in "stats::mad"; or a function's text.
    function : callable
        The Python twin. It runs in this process, on copies of the arguments and of any file that it writes.
    r_file : path, optional
        An R script or document. It is run once, as `source` would run it.
    seed : int, optional
        R calls `set.seed` with it before each call; the default is 1. If the Python function has a `seed` or `rng`
        parameter, that gets an `r.Random` at the same state, which NumPy also takes as a seed or a generator.
    rtol, atol : float, optional
        A number may differ from R's by `atol + rtol * abs(R's)`. By default `rtol` is 1e-9, except between whole
        numbers, and `atol` is 1e-12 for a gap that is shown to be rounding noise.
    up_to, positions, only : list of str, optional
        As in a rule of `verify`: the differences to accept, what counts from 0 in Python, and the parts to compare.
    python, skip : str, optional
        Also as in a rule: the attribute of `function` that is the twin, and the reason to check nothing.
    encoding : str, default "utf-8"
        That of `r_file`, and of text that R reads without marking it.
    timeout : float, optional
        The seconds allowed to R for each call. By default there is no limit.
    oracle : optional
        Where R's answers come from. The default is live R; the `r_pair` fixture also passes stored answers.

    Examples
    --------
    >>> import numpy as np
    >>> from port.parity import Pair
    >>> pair = Pair("stats::median", np.median)
    >>> pair.check([1, 2, 4, 8]).passed
    True
    """

    def __init__(
        self,
        r_function: str,
        function: Callable[..., Any],
        r_file: StrPath | None = None,
        seed: int | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        *,
        up_to: Sequence[str] = (),
        positions: Sequence[str] = (),
        only: Sequence[str] = (),
        python: str | None = None,
        skip: str | None = None,
        encoding: str | None = None,
        timeout: float | None = None,
        oracle: Oracle = LIVE_R,
    ) -> None:
        function = attrgetter(python)(function) if python else function
        if not (isinstance(r_function, str) and r_function and callable(function)):
            raise ValueError("Pass the R function's name and then the Python function, as in Pair('stats::mad', mad).")
        check_timeout(timeout)
        self._name = getattr(function, "__name__", "the function") if "(" in r_function else r_function
        keywords = {"rtol": rtol, "atol": atol, "up_to": up_to, "positions": positions, "only": only, "skip": skip}
        self._rule, self._oracle = new_rule(self._name, keywords), oracle
        from_zero = tuple(map(python_name, self._rule.positions))
        self._twin = Twin(function, self._rule.standard(USUAL), lambda: not has_open_output(function), from_zero)
        self._parameters = parameters_of(function)
        source = None if r_file is None else read_r(r_file, encoding=encoding)
        seed = _DEFAULT_SEED if seed is None else seed_number(seed)
        fingerprint = source.fingerprint() if source else ""
        self._question = Question(r_function, source, fingerprint, b"", seed, timeout, encoding=encoding)
        if oracle is LIVE_R:
            LIVE_R.open(self._question)

    def check(self, /, *args: Any, **kwargs: Any) -> PairResult:
        """Call both functions, and compare what they return.

        Parameters
        ----------
        *args, **kwargs
            The arguments for both. A keyword such as `na_rm` is R's `na.rm`.

        Returns
        -------
        PairResult

        Examples
        --------
        >>> import numpy as np
        >>> from port.parity import Pair
        >>> Pair("base::cumsum", np.cumsum).check([1, 2, 3]).passed
        True
        """
        name, question = self._name, self._asking(args, kwargs)
        if self._rule.skip:
            return PairResult(name, SKIPPED, reason=self._rule.skip)
        reply = self._oracle.reply(question)
        answer = replace(reply.answer, encoding=question.encoding, changed_files=list(map(str, reply.files.written)))
        if (self._rule.only or self._rule.positions) and answer.result is not None:
            known = [name for name in self._rule.positions if python_name(name) in self._parameters]
            self._rule.refuse_unknown_parts(name, answer.value, known)
        arguments = partial(self._arguments, args, kwargs, reply)
        with keeping(reply.files.written):
            with on_scratch_files():
                attempt = self._twin.attempt(arguments, answer)
            divergence = None
            if attempt.verdict == DIFFERS:
                r_trace = self._oracle.trace(question)
                with on_scratch_files():
                    divergence = self._twin.blame(name, arguments, answer, attempt, r_trace)
        return PairResult(
            name,
            attempt.verdict,
            divergence,
            attempt.reason,
            attempt.largest_error,
            attempt.excused_gap,
            (*attempt.remarks, *([LENT] if attempt.has_borrowed else [])),
        )

    def assert_same(self, /, *args: Any, **kwargs: Any) -> None:
        """Raise `AssertionError`, with the variable and both source lines, unless `check` passes.

        Parameters
        ----------
        *args, **kwargs
            The arguments for both functions.

        Examples
        --------
        >>> import numpy as np
        >>> from port.parity import Pair
        >>> Pair("base::cumsum", np.cumsum).assert_same([1, 2, 3])
        """
        __tracebackhide__ = True
        result = self.check(*args, **kwargs)
        if not result.passed:
            raise AssertionError(str(result))

    def r_result(self, /, *args: Any, **kwargs: Any) -> Any:
        """Call the R function alone, for a comparison of your own. An error in R raises `ValueError`.

        Parameters
        ----------
        *args, **kwargs
            Its arguments.

        Returns
        -------
        object
            Its result, converted as `read_rds` converts values.

        Examples
        --------
        >>> from port.parity import Pair
        >>> Pair("base::sum", sum).r_result([1, 2, 3])
        6.0
        """
        answer = self._oracle.reply(self._asking(args, kwargs)).answer
        if answer.result is None:
            raise ValueError(f"{self._name} stops in R: {answer.error}")
        return to_python(unserialize(answer.result, encoding=self._question.encoding))

    def _asking(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Question:
        values = [from_python(value, argument=True) for value in (*args, *kwargs.values())]
        names = RObject("character", [""] * len(args) + list(kwargs))
        return replace(self._question, arguments=serialize(RObject("list", values, {"names": names})))

    def _arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], reply: Reply) -> Arguments:
        given, named = fresh_copy((list(args), {python_name(name): value for name, value in kwargs.items()}))
        for name in random_parameters(self._parameters, reply.with_default):
            position = list(self._parameters).index(name)
            if named.get(name) is None and (position >= len(given) or self._is_keyword_only(name)):
                named[name] = reply.answer.random()
        return given, named

    def _is_keyword_only(self, name: str) -> bool:
        return self._parameters[name].kind is self._parameters[name].KEYWORD_ONLY
