"""The files that `--py-file` or `--r-file` names."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from port.errors import listing, notify
from port.files import StrPath, expanded
from port.parity.sources import notebook_language

Files = StrPath | Iterable[StrPath] | None

_SUFFIXES = {"python": (".py",), "r": (".r", ".rmd", ".qmd")}


class Submissions(NamedTuple):
    paths: list[StrPath | None]  # None stands for nnport's own code
    several: bool  # a folder counts as several, whatever it holds


def list_files(given: Files, language: str) -> Submissions:
    """The files in the order given, with each folder's in name order."""
    if given is None:
        return Submissions([None], several=False)
    names = [given] if isinstance(given, str | os.PathLike) else list(given)
    if not names:
        raise ValueError("The list of files is empty. Pass at least one file or folder.")
    paths: list[StrPath | None] = []
    for name in names:
        paths += _files_in(name, language) if expanded(name).is_dir() else [name]
    return Submissions(paths, several=len(names) > 1 or expanded(names[0]).is_dir())


def _files_in(folder: StrPath, language: str) -> list[str]:
    try:
        entries = sorted(entry for entry in expanded(folder).iterdir() if not entry.name.startswith((".", "__")))
    except OSError as error:
        raise ValueError(f"Cannot read {folder}: {error.strerror}. Give the path of a readable folder.") from error
    files = [str(Path(folder, entry.name)) for entry in entries if _is_code(entry, language)]
    inner = [
        entry.name for entry in entries if entry.is_dir() and any(_is_code(path, language) for path in entry.glob("*"))
    ]
    if inner:
        notify(f"The folders {listing(inner, 3)} inside {folder} are not checked. To check them, name them too.")
    if not files:
        endings = ", ".join(_SUFFIXES[language])
        raise ValueError(f"{folder} holds no file that ends in {endings} or .ipynb. Pass the folder that has them.")
    return files


def _is_code(path: Path, language: str) -> bool:
    if path.is_dir():
        return False
    if path.suffix.lower() == ".ipynb":
        return notebook_language(path) == language
    return path.suffix.lower() in _SUFFIXES[language]
