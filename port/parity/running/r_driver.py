"""R in a worker, ready for a user's code: with nnport's R helpers loaded, and the files that it uses watched."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from port.parity.running.bridge import R
from port.parity.running.r_files import FileWatch
from port.parity.running.sources import Line, Source

_SHARED_HELPERS = ("syntax.R", "tracing.R", "fits.R", "files.R", "draws.R", "drawn.R", "running.R")


class RDriver:
    """Calling it runs one of the helpers by name. A client adds R files of its own to the shared ones."""

    def __init__(self, *helper_files: Path, muffled: bool = False) -> None:
        self.r = R(muffled=muffled)
        self._helpers = self.r.load(*map(Path(__file__).with_name, _SHARED_HELPERS), *helper_files)
        self.files = FileWatch(self.r, self._helpers["watch_files"])
        self.source: Source | None = None  # the user's code
        self.encoding: str | None = None  # of that code, and of text that R has not marked
        self.name_of_file: Callable[[str], str] = str  # as the user knows it

    def __call__(self, helper: str, *arguments: Any) -> Any:
        return self.r(self._helpers[helper], *arguments)

    def line(self, place: Mapping[str, Any] | None) -> Line | None:
        """The line that `place_of` in tracing.R found. It may be in a file that the user's code sources."""
        if place is None:
            return None
        number, file = int(place["number"][0]), place["file"][0]
        if self.source is not None and file in ("<text>", self.source.name):
            return self.source.line(number)
        return Line(self.name_of_file(file), number, (place["text"][0] or "").strip(), f"line {number}")

    def failure_to_run(self, failure: Mapping[str, Any]) -> ValueError:
        """The exception for what `run_file` in running.R returned."""
        assert self.source is not None
        name, cause, line = self.source.name, failure["message"][0].strip(), self.line(failure["place"])
        if line is None:
            cause = "syntax error at line " + cause.partition("\n")[0].removeprefix(f"{name}:")
            return ValueError(f"R cannot read {name}: {cause}.")
        place = line.place if line.file == name else f"{line.place} of {line.file}"
        return ValueError(f"R cannot run {name}: the statement on {place} stops with: {cause.rstrip('.')}.")
