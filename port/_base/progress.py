"""Progress of long jobs, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

QUIET_SECONDS = 2.0
SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(
    total: int | None, label: str, *, shown: bool = True, at_once: bool = False
) -> Iterator[Callable[[int], object]]:
    """Yield a function that takes the number of steps just done.

    A terminal gets tqdm's bar when that is installed; a log gets a line now and then. A quick job shows nothing,
    unless the bar is wanted `at_once` because a single step may be long.
    """
    if shown and sys.stderr.isatty() and find_spec("tqdm"):
        from tqdm import tqdm

        with tqdm(total=total, desc=label, delay=0 if at_once else QUIET_SECONDS, leave=False) as bar:
            yield bar.update
        return

    done, next_line = 0, time.monotonic() + SECONDS_BETWEEN_LINES

    def advance(steps: int) -> None:
        nonlocal done, next_line
        done += steps
        if shown and time.monotonic() >= next_line:
            print(f"{label}: {done:,}" + (f" of {total:,}" if total else ""), file=sys.stderr, flush=True)
            next_line = time.monotonic() + SECONDS_BETWEEN_LINES

    yield advance
