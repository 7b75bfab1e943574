"""A user's file of code: a script, an R Markdown or Quarto document, or a Jupyter notebook."""

import ast
import hashlib
import io
import json
import os
import re
import tokenize
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from port._base.errors import check_encoding
from port._base.files import StrPath, expanded, read_bytes
from port.parity.running.markdown import as_knitted, r_chunks, with_parameters

_R_DOCUMENTS = (".rmd", ".qmd")
_R_PACKAGE_PARTS = ("DESCRIPTION", "NAMESPACE", "R", "src", "data", "inst", "man", "tests")
_BY_PRODUCTS = (".o", ".so", ".dll", ".nnport", ".pdf")
_NOT_THE_PORT = {"tests", "test", "docs", "examples", "build", "venv", "setup", "conftest", "noxfile", "__main__"}
_SOURCED_FILE = re.compile(r"""\bsource\(\s*(?:file\s*=\s*)?["']([^"'\n]{1,250})["']""")
_CELL_SOURCE = re.compile(r'\s*"source":')
_DEFINITION = re.compile(r"\s*(def|class)\s")
_TIMING_MAGIC = re.compile(r"^(\s*)%time\s+")
_OTHER_MAGIC = re.compile(r"^(\s*)(?:[%!?].*|[\w.]+\?\??|\w+\s*=\s*[%!].*)$")
_CELL_MAGICS_AROUND_PYTHON = ("%%time", "%%capture", "%%prun")

# A comment, or a text, in which a # starts no comment. This serves for both languages.
_COMMENT_OR_TEXT = re.compile(r"""(?P<comment>#[^\n]*)|(?P<quote>\"\"\"|'''|["'`])(?:\\.|.)*?(?P=quote)""", re.DOTALL)
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")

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
    knitted: str | None = None  # of a document: `code` with its inline code and its chunks' conditions
    package_files: tuple[Path, ...] = ()  # of a package, which has no `code` of its own

    @property
    def is_package(self) -> bool:
        return bool(self.package_files)

    @property
    def runnable(self) -> str:
        return self.code if self.knitted is None else self.knitted

    def runnable_hash(self) -> str:
        return hashlib.sha256(self.runnable.encode()).hexdigest()

    @property
    def is_document(self) -> bool:
        return Path(self.name).suffix.lower() in (*_R_DOCUMENTS, ".ipynb")

    def fingerprint(self) -> str:
        """A hash of R code, with that of the files that it sources by name. Line endings do not count."""
        if self.is_package:
            return self.sha256
        codes = [self.code]
        for code in codes:  # which grows
            for name in _SOURCED_FILE.findall(code):
                path = next((path for path in (Path(name), self.folder / name) if path.is_file()), None)
                sourced = _hashed_code(path) if path else ""
                if sourced not in codes:
                    codes.append(sourced)
        return hashlib.sha256("\0".join(codes).encode()).hexdigest()

    def hashes_of(self, sourced_files: Iterable[str], working_folder: Path) -> dict[str, str]:
        """A hash of each file that R was seen to source, by its path from this file's folder.

        This covers computed paths, which `fingerprint` cannot see. Files outside the project are left out, since
        another machine will not have them there.
        """
        return {
            relative_name(path, self.folder): _hash_of_code(path)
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

    def number_of(self, line: Line | None) -> int:
        """The reverse of `line`. It is 0 for none."""
        if line in self.notebook_lines:
            return self.notebook_lines.index(line) + 1
        return (line and line.number) or 0

    @cached_property
    def lines(self) -> list[str]:
        return self.code.split("\n")


def read_r(path: StrPath, *, unevaluated: bool = False, encoding: str | None = None) -> Source:
    """Read an R script, document or notebook. With `unevaluated`, chunks marked `eval = FALSE` count too."""
    check_encoding(encoding)
    source = _read(path, "an R script", list, lambda _: encoding or "utf-8-sig")
    if Path(path).suffix.lower() in _R_DOCUMENTS:
        chunks, knitted = r_chunks(source.code, unevaluated=unevaluated), _with_stand_ins(as_knitted(source.code))
        source = replace(
            source, code=with_parameters(chunks, source.code), knitted=with_parameters(knitted, source.code)
        )
    remedy = "Name the file's encoding, as in --encoding cp1252, or save it as UTF-8."
    return _fully_decoded(source, encoding or "UTF-8", remedy)


def read_python(path: StrPath) -> Source:
    """Read a Python file in the encoding of its coding line, or the code cells of a Jupyter notebook."""
    source = _read(path, "a Python file or a notebook", _plain_cell, _declared_encoding)
    if not source.notebook_lines:  # Colab leaves lines such as `!pip install x` in a script that it exports
        source = replace(source, code="\n".join(_without_magics(source.lines)))
    remedy = "Save it as UTF-8, or start it with a line such as `# coding: cp1252`. --encoding applies only to R."
    return _fully_decoded(source, "UTF-8", remedy)


def read_r_package(path: StrPath) -> Source:
    """Its hash covers all that its tests and examples can depend on. Line endings do not count."""
    folder = expanded(path).resolve()
    if not (folder / "DESCRIPTION").is_file():
        raise ValueError(
            f"{path} is a folder with no DESCRIPTION, so it is no R package. Pass a script, or a package's folder."
        )
    inner = (file for part in _R_PACKAGE_PARTS for file in (folder / part, *(folder / part).rglob("*")))
    files = sorted(file for file in inner if file.is_file() and file.suffix not in _BY_PRODUCTS)
    digest = hashlib.sha256()
    for file in files:
        digest.update(relative_name(file, folder).encode() + b"\0" + file.read_bytes().replace(b"\r\n", b"\n"))
    return Source(str(path), "", digest.hexdigest(), folder=folder, package_files=tuple(files))


def read_python_package(path: StrPath) -> Source:
    """Its files are the modules of the folder, or of the packages in it or in its `src`, without tests and the like."""
    folder = expanded(path).resolve()
    top = folder / "src" if (folder / "src").is_dir() and not (folder / "__init__.py").is_file() else folder
    packages = [file.parent for file in top.glob("*/__init__.py") if file.parent.name not in _NOT_THE_PORT]
    roots = [top] if (top / "__init__.py").is_file() or not packages else packages
    modules = (file for root in roots for file in root.rglob("*.py"))
    files = sorted(file for file in modules if all(map(_is_of_the_port, file.relative_to(top).with_suffix("").parts)))
    if not files:
        raise ValueError(f"{path} has no Python module. Pass the folder of a package, or of the project that holds it.")
    return Source(str(path), "", "", folder=folder, package_files=tuple(files))


def _is_of_the_port(name: str) -> bool:
    return name.isidentifier() and name not in _NOT_THE_PORT and not name.startswith("test_")


def relative_name(path: Path, folder: Path) -> str:
    """A file's name in a recording, which another machine can find from its own copy of `folder`."""
    return (Path(os.path.relpath(path, folder)) if path.drive == folder.drive else path).as_posix()


def notebook_language(path: StrPath) -> str:
    """The language of a notebook's kernel, in small letters. It is "python" where the notebook does not say."""
    try:
        metadata = json.loads(read_bytes(path))["metadata"]
        return (metadata.get("kernelspec", {}).get("language") or metadata["language_info"]["name"]).lower()
    except (ValueError, LookupError, TypeError, AttributeError):
        return "python"


def _hash_of_code(path: Path) -> str:
    return hashlib.sha256(_hashed_code(path).encode()).hexdigest()


def _hashed_code(path: Path) -> str:
    return _with_stand_ins(_read(path, "an R script", list, lambda _: "utf-8-sig").code)


def _read(path: StrPath, wanted: str, plain_code: _CellCleaner, encoding_of: Callable[[bytes], str]) -> Source:
    """Bytes that the encoding does not have are kept as lone surrogates, for `_fully_decoded` to judge."""
    content = read_bytes(path)
    is_notebook = Path(path).suffix.lower() == ".ipynb"
    encoding = "utf-8-sig" if is_notebook else encoding_of(content)
    text = io.TextIOWrapper(io.BytesIO(content), encoding, errors="surrogateescape").read()
    if "\0" in text:
        raise ValueError(f"{path} is not a text file. Pass {wanted}, saved as UTF-8.")
    sha256, folder = hashlib.sha256(content).hexdigest(), expanded(path).resolve().parent
    if not is_notebook:
        return Source(str(path), text.removeprefix("\ufeff"), sha256, folder=folder)
    try:
        code, lines = _notebook_code(str(path), text, plain_code)
    except (ValueError, LookupError, TypeError) as error:
        raise ValueError(f"{path} is not a Jupyter notebook, or it is damaged. Save it again from Jupyter.") from error
    return Source(str(path), "\n".join(code), sha256, tuple(lines), folder)


def _declared_encoding(content: bytes) -> str:
    """Python's own rule. Other bytes than ASCII are left out of it, since they may stand in a comment."""
    ascii_only = content.decode("ascii", "ignore").encode()
    try:
        return tokenize.detect_encoding(io.BytesIO(ascii_only).readline)[0]
    except SyntaxError as error:
        raise ValueError(f"A Python file's coding line has an {error}. Correct it, or remove it.") from None


def _fully_decoded(source: Source, encoding: str, remedy: str) -> Source:
    """Bytes that could not be decoded are harmless in a comment. Anywhere else they would change a result."""
    if not _UNDECODED_BYTE.search(source.code):
        return source
    code = _COMMENT_OR_TEXT.sub(lambda found: "" if found["comment"] else found[0], source.code)
    if byte := _UNDECODED_BYTE.search(code):
        line = source.line(code.count("\n", 0, byte.start()) + 1)
        raise ValueError(f"{source.name} has text on {line and line.place} that is not {encoding}. {remedy}")
    lines = tuple(replace(line, text=_with_stand_ins(line.text)) for line in source.notebook_lines)
    return replace(source, code=_with_stand_ins(source.code), notebook_lines=lines)


def _with_stand_ins(text: str) -> str:
    """U+FFFD in the place of bytes that could not be decoded."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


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


def _plain_cell(lines: list[str]) -> list[str]:
    """A notebook's cell as plain Python, with as many lines."""
    first = next((line.strip() for line in lines if line.strip()), "")
    if first.startswith("%%") and not first.startswith(_CELL_MAGICS_AROUND_PYTHON):
        return [""] * len(lines)
    lines = _without_magics(lines)
    # Jupyter runs none of a cell that is not Python, such as `pip install x`. A broken definition is still reported.
    return lines if _refused_line(lines) is None or any(map(_DEFINITION.match, lines)) else [""] * len(lines)


def _without_magics(lines: list[str]) -> list[str]:
    """Only a line that Python refuses is a magic: a line of a formula may also start with %."""
    lines = list(lines)
    while (at := _refused_line(lines)) is not None:
        plain = _OTHER_MAGIC.sub(r"\1pass", _TIMING_MAGIC.sub(r"\1", lines[at]))
        if plain == lines[at]:
            break
        lines[at] = plain
    return lines


def _refused_line(lines: list[str]) -> int | None:
    """The position of the first line that is not Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(_with_stand_ins("\n".join(lines)))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    return None
