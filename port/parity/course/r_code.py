"""An R file's course functions, loaded without running the rest of the file."""

import hashlib
import io
from pathlib import Path
from typing import Any

import numpy as np

from port.files import StrPath, bundled, read_bytes
from port.parity.bridge import R, RError
from port.parity.course.terms import FUNCTIONS, Provenance
from port.parity.markdown import r_chunks


class RCode:
    """The functions of `path`, or of our own R version, with the R helpers that run them."""

    def __init__(self, path: StrPath | None) -> None:
        content = read_bytes(bundled("r_reference", "network.R") if path is None else path)
        self.name = "r_reference/network.R" if path is None else str(path)
        self.r = R()
        self._helpers = self.r(
            """function(files) {
              helpers <- new.env(parent = parent.env(globalenv()))
              for (file in files) sys.source(file, helpers)
              as.list(helpers)
            }""",
            [str(Path(__file__).with_name(name)) for name in ("definitions.R", "harness.R")],
        )
        script = self._load(content, Path(self.name).suffix.lower() in (".rmd", ".qmd"))
        self.fresh, self.defined, self.options = script["fresh"], script["functions"], script["options"]
        self.sets_seed = bool(script["sets_seed"][0])
        versions = self.call("versions")
        label = f"nnport's own {self.name}" if path is None else Path(path).name
        self.provenance = Provenance(label, hashlib.sha256(content).hexdigest(), versions["r"][0], versions["blas"][0])

    def call(self, helper: str, *args: Any) -> Any:
        try:
            return self.r(self._helpers[helper], *args)
        except RError as error:
            cause = (
                str(error).splitlines()[0].replace("<text>:", "syntax error at line ").rstrip(".")
                if str(error)
                else "?"
            )
            if '"sigmoid_activation"' in cause:
                cause += ". The chapter leaves it out; add sigmoid_activation <- function(x) 1 / (1 + exp(-x))"
            raise ValueError(f"R cannot run {self.name}: {cause}.") from error

    def _load(self, content: bytes, is_document: bool) -> dict[str, Any]:
        # Bytes that are not UTF-8 can stand only in comments and text, where they do not matter.
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
        if "\0" in text:
            raise ValueError(f"{self.name} is not a text file. Pass an R script, saved as UTF-8.")
        # A document may show the functions in chunks that it does not run.
        for script in [r_chunks(text), r_chunks(text, unevaluated=True)] if is_document else [text]:
            found = self.call("read_definitions", script, np.array(FUNCTIONS))
            if not (absent := [name for name in FUNCTIONS if name not in found["functions"]]):
                return found
        raise ValueError(
            f"{self.name} does not define {', '.join(absent)}. Pass the file that holds all eight functions."
        )
