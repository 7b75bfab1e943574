"""The one door to R, and the only importer of rpy2. Values cross as plain vectors and lists, never as source text.

R is embedded in the process that uses this module, so nnport uses it only inside a `Worker`.
"""

import contextlib
import io
import logging
import os
import re
import shutil
import signal
import subprocess
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NoReturn

import numpy as np

from port._base.errors import MissingPrerequisite
from port.parity.running.serving import stop

HOW_TO_GET_R = (
    "To get R and rpy2, run: micromamba create -n nnport -c conda-forge python pip r-base rpy2 "
    "(conda and mamba work too), activate it, and install nnport there."
)

# R's errors come back as values, and its printing stays out of the user's output.
_GUARD = """function(f, arguments, muffled) {
  sink(nullfile())
  on.exit(sink())
  run <- function() if (muffled) suppressMessages(suppressWarnings(do.call(f, arguments))) else do.call(f, arguments)
  tryCatch(list(value = run()), error = function(e) list(error = conditionMessage(e)))
}"""


# In a worker, R's ways to quit or to wait for the keyboard stop the check, with the line of the user's file.
_NO_EXITS_OR_PROMPTS = """function(stop_worker) {
  refuse <- function(name, what, remedy) {
    unlockBinding(name, baseenv())
    assign(name, envir = baseenv(), function(...) {
      lines <- unlist(lapply(sys.calls(), function(call) attr(call, "srcref")[1]))
      place <- if (length(lines)) paste(" on line", lines[length(lines)])
      stop_worker(paste0("it ", what, place, ", with ", name, "(). ", remedy))
    })
  }
  for (name in c("q", "quit")) refuse(name, "quits R", "Remove the call that exits")
  for (name in c("readline", "browser", "file.choose")) refuse(name, "waits for input", "Remove the prompt")
  options(keep.source = FALSE, device = function(...) grDevices::pdf(NULL))
}"""

_callbacks: list[Any] = []  # R's reference to a Python function does not keep it alive


class RError(ValueError):
    """R stopped with an error."""


class R:
    """The embedded R. Calling it applies an R function to Python values: `R()("function(n) runif(n)", 3)`.

    | Python | R | back in Python |
    |---|---|---|
    | a number, a bool, a numeric array | a vector or matrix | an array, at least 1-D; NA as NaN |
    | a str, an array of text with None for NA | character | a list of str and None |
    | bytes | raw | bytes |
    | a dict; a list or tuple; None | a named list; a list; NULL | a dict; a list; None |

    Functions and environments come back as handles that can be passed in again, or called. Messages and warnings are
    dropped unless `muffled` is false: a worker's console is silent anyway, and a user's script may catch or log them.
    """

    def __init__(self, *, muffled: bool = True) -> None:
        self._api, self._muffled = _start(), muffled
        self._guard = self._api.baseenv["eval"](self._api.parse(_GUARD), self._api.baseenv)

    def load(self, *paths: Path) -> dict[str, Any]:
        """Run nnport's own R files, out of reach of a user's definitions, and return their functions by name."""
        return self(
            """function(paths) {
              helpers <- new.env(parent = parent.env(globalenv()))
              for (path in paths) sys.source(path, helpers, keep.source = FALSE)
              Filter(is.function, as.list(helpers))
            }""",
            [str(path) for path in paths],
        )

    def callback(self, function: Callable[..., Any]) -> Any:
        """An R function that calls a Python one."""

        def call(*args: Any) -> Any:
            result = function(*map(self._from_r, args))
            return self._to_r([] if result is None else result)  # rpy2 takes no NULL from a callback

        _callbacks.append(self._api.rternalize(call))
        return _callbacks[-1]

    def ticker(self, advance: Callable[[int], object]) -> Any:
        """An R function that passes a number of steps on to `advance`."""

        def tick(steps: np.ndarray) -> None:
            advance(int(steps[0]))

        return self.callback(tick)

    def __call__(self, function: Any, *args: Any) -> Any:
        if isinstance(function, str):
            function = self._evaluate(function)
        outcome = self._from_r(self._guard(function, self._to_r(args), self._muffled))
        if "error" in outcome:
            raise RError(outcome["error"][0])
        return outcome["value"]

    def _evaluate(self, source: str) -> Any:
        return self._api.baseenv["eval"](self._api.parse(source), self._api.globalenv)

    def _to_r(self, value: Any) -> Any:
        api = self._api
        if value is None:
            return api.NULL
        if isinstance(value, api.Sexp):
            return value
        if isinstance(value, bytes):
            return api.ByteSexpVector.from_memoryview(memoryview(value))
        if isinstance(value, Mapping):
            return api.baseenv["names<-"](self._to_r(list(value.values())), api.StrSexpVector(list(value)))
        if isinstance(value, list | tuple):
            return api.ListSexpVector([self._to_r(item) for item in value])
        array = np.asarray(float(value) if type(value) is int else value)  # 10 is a double in R
        flat = array.ravel(order="F")
        if flat.dtype.kind in "UO":
            vector = api.StrSexpVector([api.NA_Character if text is None else text for text in flat.tolist()])
        elif flat.dtype.kind == "b":
            vector = api.BoolSexpVector(flat.tolist())
        elif flat.dtype.kind in "iu":
            vector = api.IntSexpVector.from_memoryview(flat.astype(np.int32).data)
        else:
            vector = api.FloatSexpVector.from_memoryview(flat.astype(np.float64).data)
        if array.ndim > 1:
            vector.do_slot_assign("dim", api.IntSexpVector(array.shape))
        return vector

    def _from_r(self, value: Any) -> Any:
        api = self._api
        kind = value.typeof
        if kind == api.RTYPES.NILSXP:
            return None
        if kind == api.RTYPES.STRSXP:
            return [None if text is api.NA_Character else text for text in value]
        if kind == api.RTYPES.RAWSXP:
            return np.asarray(value).tobytes() if len(value) else b""
        if kind == api.RTYPES.VECSXP:
            items = [self._from_r(item) for item in value]
            named = "names" in value.list_attrs()
            return dict(zip(value.do_slot("names"), items, strict=True)) if named else items
        if kind not in (api.RTYPES.REALSXP, api.RTYPES.INTSXP, api.RTYPES.LGLSXP):
            return value
        # Not value.memoryview(): in rpy2 3.6 each call drops a reference to None, which in time crashes Python 3.11.
        array = np.array(value, order="C") if len(value) else np.empty(0)
        if kind != api.RTYPES.REALSXP:
            missing = array == np.iinfo(np.int32).min
            whole = array.astype(bool if kind == api.RTYPES.LGLSXP else np.int64)
            array = np.where(missing, np.nan, whole) if missing.any() else whole
        return array


def start_for_users_code() -> None:
    """Start a worker's R, with no profile and no saved workspace, and with nobody at the keyboard."""
    os.environ.pop("R_SESSION_INITIALIZED", None)  # rpy2's mark, if the caller has an R of its own
    os.environ.update(R_PROFILE=os.devnull, R_PROFILE_USER=os.devnull)  # for the Rscript that rpy2 runs, too
    api = _start()
    from rpy2.rinterface_lib import callbacks

    def quits(*_: Any) -> NoReturn:
        stop("it quits R. Remove the call that exits")

    def waits(*_: Any) -> NoReturn:
        stop("it waits for input. Remove the prompt or the breakpoint")

    callbacks.cleanup, callbacks.consoleread = quits, waits
    callbacks.consolewrite_print = callbacks.consolewrite_warnerror = lambda _: None
    _callbacks.append(api.rternalize(lambda cause: stop(cause[0])))
    R()(_NO_EXITS_OR_PROMPTS, _callbacks[-1])


def _start() -> Any:
    on_interrupt = signal.getsignal(signal.SIGINT)
    logger = logging.getLogger("rpy2")
    level = logger.level
    logger.setLevel(logging.CRITICAL + 1)
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            with _rscript_without_packages():
                import rpy2.rinterface as api

            if not api.embedded.isinitialized():
                api.embedded.set_initoptions(("nnport", "--quiet", "--no-save", "--no-restore", "--no-init-file"))
                api.initr(interactive=False)
    except Exception as error:  # a misfit between rpy2 and R surfaces as any of several types
        raise missing_r(error) from error
    finally:
        logger.setLevel(level)
        if on_interrupt is not None:
            signal.signal(signal.SIGINT, on_interrupt)  # rpy2 installs a handler of its own
    return api


@contextlib.contextmanager
def _rscript_without_packages() -> Iterator[None]:
    """Importing rpy2 runs Rscript to read one setting, and most of that time would go into attaching packages."""
    is_set = "R_SCRIPT_DEFAULT_PACKAGES" in os.environ
    os.environ.setdefault("R_SCRIPT_DEFAULT_PACKAGES", "base")
    try:
        yield
    finally:
        if not is_set:
            del os.environ["R_SCRIPT_DEFAULT_PACKAGES"]


def missing_r(error: Exception) -> MissingPrerequisite:
    """The exception for an R that `error` kept from starting."""
    return MissingPrerequisite(diagnosis(_r_version(), _rpy2_version(), error))


def diagnosis(r_version: str | None, rpy2_version: str | None, error: Exception) -> str:
    """Why R cannot be used, with the versions found and the command that mends it."""
    versions = "Found " + " and ".join(
        f"{name} {version}" if version else f"no {name}" for name, version in (("R", r_version), ("rpy2", rpy2_version))
    )
    cause = str(error).strip().partition("\n")[0][:200]
    if r_version is None and rpy2_version is None:
        return f"{versions}. {HOW_TO_GET_R}"
    if r_version is None:  # R's installer for Windows does not put it on the PATH
        return f"{versions}, which stops with: {cause}. If R is installed, set R_HOME to its folder. {HOW_TO_GET_R}"
    old_r = tuple(int(part) for part in r_version.split(".")[:2]) < (4, 5)
    install = f"pip install --no-cache-dir {'rpy2==3.5.17' if old_r else 'rpy2'}"
    if rpy2_version is None:
        return f"{versions}. Install rpy2, which is the 'r' extra: {install}"
    # Newer versions come in three parts, and a part that is left behind breaks an older one.
    remove = "pip uninstall -y rpy2 rpy2-rinterface rpy2-robjects"
    return f"{versions}, which do not work together ({cause}). Run `{remove}`, and then `{install}`"


def _r_version() -> str | None:
    home = os.environ.get("R_HOME")
    program = shutil.which("R", path=str(Path(home, "bin")) if home else None)
    if program is None:
        return None
    done = subprocess.run([program, "--version"], capture_output=True, text=True, check=False)
    match = re.search(r"R version (\d+\.\d+\.\d+)", done.stdout + done.stderr)  # on Windows, the second
    return match[1] if match else None


def _rpy2_version() -> str | None:
    from importlib import metadata

    try:
        return metadata.version("rpy2")
    except metadata.PackageNotFoundError:
        return None
