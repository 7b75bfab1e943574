"""A user's file of code: a script, an R Markdown or Quarto document, or a Jupyter notebook."""

import ast
import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from port.files import StrPath, expanded, read_bytes
from port.parity.markdown import r_chunks, with_parameters

_R_DOCUMENTS = (".rmd", ".qmd")
_SOURCED_FILE = re.compile(r"""\bsource\(\s*(?:file\s*=\s*)?["']([^"'\n]{1,250})["']""")
_CELL_SOURCE = re.compile(r'\s*"source":')
_DEFINITION = re.compile(r"\s*(def|class)\s")
_TIMING_MAGIC = re.compile(r"^(\s*)%time\s+")
_OTHER_MAGIC = re.compile(r"^(\s*)(?:[%!?].*|[\w.]+\?\??|\w+\s*=\s*[%!].*)$")
_CELL_MAGICS_AROUND_PYTHON = ("%%time", "%%capture", "%%prun")

_CellCleaner = Callable[[list[str]], list[str]]


@dataclass(frozen=True)
class Line:
    """One line of a user's file."""

    file: str
    number: int | None  # counted from 1; None in a notebook that is not saved with one line of code to a line
    text: str
    place: str  # "line 7", or in a notebook "cell 3, line 2"

    def __str__(self) -> str:
        return f"{self.file}, {self.place}: {self.text}"


@dataclass(frozen=True)
class Source:
    """The code in a file. A script's or a document's `code` has the file's own line numbers."""

    name: str
    code: str
    sha256: str  # of the whole file
    notebook_lines: tuple[Line, ...] = ()  # one for each line of `code`
    folder: Path = Path()  # absolute, for a source that was read from a file

    @property
    def is_document(self) -> bool:
        return Path(self.name).suffix.lower() in (*_R_DOCUMENTS, ".ipynb")

    def fingerprint(self) -> str:
        """A hash of R code, with that of the files that it sources by name. Line endings do not count."""
        codes = [self.code]
        for code in codes:  # which grows
            for name in _SOURCED_FILE.findall(code):
                path = next((path for path in (Path(name), self.folder / name) if path.is_file()), None)
                sourced = read_r(path).code if path else ""
                if sourced not in codes:
                    codes.append(sourced)
        return hashlib.sha256("\0".join(codes).encode()).hexdigest()

    def hashes_of(self, sourced_files: Iterable[str], working_folder: Path) -> dict[str, str]:
        """A hash of each file that R was seen to source, by its path from this file's folder.

        This covers computed paths, which `fingerprint` cannot see. Files outside the project are left out, since
        another machine will not have them there.
        """
        return {
            Path(os.path.relpath(path, self.folder)).as_posix(): _hash_of_code(path)
            for path in map(Path, sourced_files)
            if path.is_file() and (path.is_relative_to(self.folder) or path.is_relative_to(working_folder))
        }

    def still_has(self, hashes: Mapping[str, str]) -> bool:
        """Whether the files in a result of `hashes_of` are as they were."""
        paths = {self.folder / name: sha256 for name, sha256 in hashes.items()}
        return all(path.is_file() and _hash_of_code(path) == sha256 for path, sha256 in paths.items())

    def line(self, number: int | None) -> Line | None:
        """The line of the user's file that is line `number` of `code`."""
        if number is None or not 1 <= number <= len(self.lines):
            return None
        if self.notebook_lines:
            return self.notebook_lines[number - 1]
        return Line(self.name, number, self.lines[number - 1].strip(), f"line {number}")

    @cached_property
    def lines(self) -> list[str]:
        return self.code.split("\n")


def read_r(path: StrPath, *, unevaluated: bool = False) -> Source:
    """Read an R script, document or notebook. With `unevaluated`, chunks marked `eval = FALSE` count too."""
    source = _read(path, "an R script", list)
    if Path(path).suffix.lower() in _R_DOCUMENTS:
        return replace(source, code=with_parameters(r_chunks(source.code, unevaluated=unevaluated), source.code))
    return source


def read_python(path: StrPath) -> Source:
    """Read a Python file, or the code cells of a Jupyter notebook."""
    return _read(path, "a Python file or a notebook", _without_magics)


def notebook_language(path: StrPath) -> str:
    """The language of a notebook's kernel, in small letters. It is "python" where the notebook does not say."""
    try:
        metadata = json.loads(read_bytes(path))["metadata"]
        return (metadata.get("kernelspec", {}).get("language") or metadata["language_info"]["name"]).lower()
    except (ValueError, LookupError, TypeError, AttributeError):
        return "python"


def _hash_of_code(path: Path) -> str:
    return hashlib.sha256(read_r(path).code.encode()).hexdigest()


def _read(path: StrPath, wanted: str, plain_code: _CellCleaner) -> Source:
    content = read_bytes(path)
    text, sha256 = _text(path, content, wanted), hashlib.sha256(content).hexdigest()
    folder = expanded(path).resolve().parent
    if Path(path).suffix.lower() != ".ipynb":
        return Source(str(path), text, sha256, folder=folder)
    try:
        code, lines = _notebook_code(str(path), text, plain_code)
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{path} is not a Jupyter notebook, or it is damaged. Save it again from Jupyter.") from error
    return Source(str(path), "\n".join(code), sha256, tuple(lines), folder)


def _text(path: StrPath, content: bytes, wanted: str) -> str:
    # Bytes that are not UTF-8 can stand only in comments and text.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="replace").read()
    if "\0" in text:
        raise ValueError(f"{path} is not a text file. Pass {wanted}, saved as UTF-8.")
    return text


def _notebook_code(name: str, text: str, plain_code: _CellCleaner) -> tuple[list[str], list[Line]]:
    cells, file_lines = json.loads(text)["cells"], text.split("\n")
    # Jupyter saves a cell's lines one to a line, below the key "source".
    starts = [number for number, line in enumerate(file_lines, 1) if _CELL_SOURCE.match(line)]
    code: list[str] = []
    lines: list[Line] = []
    for position, cell in enumerate(cells):
        if cell["cell_type"] != "code":
            continue
        cell_lines = re.split(r"\r\n?|\n", "".join(cell["source"]))
        code += plain_code(cell_lines)
        for offset, line in enumerate(cell_lines, 1):
            number = None
            if len(starts) == len(cells):
                start = starts[position]
                number = start + offset if file_lines[start - 1].rstrip().endswith("[") else start
            lines.append(Line(name, number, line.strip(), f"cell {position + 1}, line {offset}"))
    return code, lines


def _without_magics(lines: list[str]) -> list[str]:
    """A cell as plain Python, with as many lines."""
    first = next((line.strip() for line in lines if line.strip()), "")
    if first.startswith("%%") and not first.startswith(_CELL_MAGICS_AROUND_PYTHON):
        return [""] * len(lines)
    lines = list(lines)
    # Only a line that Python refuses is a magic: a line of a formula may also start with %.
    for _ in range(len(lines) + 1):
        try:
            ast.parse("\n".join(lines))
            return lines
        except SyntaxError as error:
            at = min(error.lineno or 1, len(lines)) - 1
            lines[at] = _OTHER_MAGIC.sub(r"\1pass", _TIMING_MAGIC.sub(r"\1", lines[at]))
    # Jupyter runs none of a cell that is not Python, such as `pip install x`. A broken definition is still reported.
    return lines if any(map(_DEFINITION.match, lines)) else [""] * len(lines)
