"""The files that `--py-file` or `--r-file` names. Whatever could be a submission in a folder gets a row."""

import glob
import os
import re
import zipfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from port._base.errors import listing, notify
from port._base.files import StrPath, expanded
from port.parity.course.signatures import FUNCTIONS
from port.parity.running.sources import notebook_language

Files = StrPath | Iterable[StrPath] | None

_SUFFIXES = {"python": (".py",), "r": (".r", ".rmd", ".qmd")}
# What a script reads or writes.
_DATA_SUFFIXES = (".csv", ".xlsx", ".parquet", ".npy", ".npz", ".pkl", ".rds", ".rdata", ".nnport", ".png", ".db")
_SYSTEM_FOLDERS = ("__pycache__", "__MACOSX")
_NAMES = "|".join(FUNCTIONS)
_DEFINITION = re.compile(rf"""(?m)^[ \t"]*(def +({_NAMES})\b|({_NAMES}) *(<-|=) *function)""".encode())
_MOST_BYTES = 10_000_000  # that are searched for a definition


class Submissions(NamedTuple):
    paths: list[StrPath | None]  # None stands for nnport's own code
    several: bool  # a folder counts as several, whatever it holds


def list_files(r_files: Files, py_files: Files) -> tuple[Submissions, Submissions]:
    """Each side's files in the order given, with each folder's in name order."""
    r_names, py_names = _names(r_files), _names(py_files)
    return _submissions(r_names, "r", py_names), _submissions(py_names, "python", r_names)


def require_code(path: StrPath | None) -> None:
    """Refuse a submission that has a row, but is not a file of code."""
    if path is None:
        return
    if expanded(path).is_dir():
        raise ValueError(f"{path} is a folder with several files of code. Name the one that has the functions.")
    if zipfile.is_zipfile(expanded(path)):
        raise ValueError(f"{path} is an archive or a document. Take the code out of it, and pass that file.")


def _names(given: Files) -> list[StrPath]:
    if given is None:
        return []
    names = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not names:
        raise ValueError("The list of files is empty. Pass at least one file or folder.")
    return [match for name in names for match in _matches(name)]


def _matches(name: StrPath) -> list[StrPath]:
    """Windows' shells leave `*` and `?` to the program. Brackets are no pattern there."""
    if {"*", "?"}.isdisjoint(os.fspath(name)) or os.path.lexists(expanded(name)):
        return [name]
    matches = sorted(glob.glob(str(expanded(name)).replace("[", "[[]")))  # noqa: PTH207
    if not matches:
        raise ValueError(f"No file matches {name}. Check the folder and the pattern.")
    return [*matches]


def _submissions(names: list[StrPath], language: str, other_side: list[StrPath]) -> Submissions:
    if not names:
        return Submissions([None], several=False)
    taken = {os.path.realpath(expanded(name)) for name in other_side}
    paths: list[StrPath | None] = []
    for name in names:
        paths += _files_in(name, language, taken) if expanded(name).is_dir() else [name]
    return Submissions(paths, several=len(names) > 1 or expanded(names[0]).is_dir())


def _files_in(folder: StrPath, language: str, taken: Collection[str]) -> list[str]:
    """A path for each entry that could be a submission. A folder that holds just one stands for that file."""
    root = expanded(folder)
    try:
        entries = sorted(entry for entry in root.iterdir() if os.path.realpath(entry) not in taken)
    except OSError as error:
        raise ValueError(f"Cannot read {folder}: {error.strerror}. Give the path of a readable folder.") from error
    rows, left_out = [], []
    for entry in entries:
        found = _candidates(entry, language)
        if found:
            rows.append(str(Path(folder, (found[0] if len(found) == 1 else entry).relative_to(root))))
        elif not _is_hidden(entry):
            left_out.append(entry.name)
    if not rows:
        endings = ", ".join(_SUFFIXES[language])
        raise ValueError(f"{folder} holds no file that ends in {endings} or .ipynb. Pass the folder that has them.")
    if left_out:
        notify(f"These entries of {folder} hold none of the course's functions, and get no row: {listing(left_out)}.")
    return rows


def _candidates(entry: Path, language: str) -> list[Path]:
    """The files that could be a submission: the entry itself, or those anywhere inside it."""
    try:
        if not entry.is_dir():
            return [entry] if _could_be_submission(entry, language) else []
        if _is_hidden(entry):
            return []
        inside = (path for path in sorted(entry.iterdir()) if not (path.is_symlink() and path.is_dir()))
        return [found for path in inside for found in _candidates(path, language)]
    except OSError:  # its row says why it cannot be read
        return [entry]


def _could_be_submission(path: Path, language: str) -> bool:
    """Code in the language; any other text that defines one of the functions; or a file that cannot be searched."""
    suffix = path.suffix.lower()
    is_code = notebook_language(path) == language if suffix == ".ipynb" else suffix in _SUFFIXES[language]
    if is_code and not _is_hidden(path):
        return True
    if suffix in _DATA_SUFFIXES or not path.is_file() or (_is_hidden(path) and not is_code):
        return False
    with path.open("rb") as file:
        content = file.read(_MOST_BYTES)
    is_binary = b"\0" in content or content.startswith(b"%PDF")
    return bool(_DEFINITION.search(content)) or (is_binary and not _is_hidden(path))


def _is_hidden(path: Path) -> bool:
    return path.name.startswith(".") or path.name in (*_SYSTEM_FOLDERS, "__init__.py")
