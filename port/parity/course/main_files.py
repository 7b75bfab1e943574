"""Which of a student's files has the course's functions. This only searches their text, and runs nothing."""

import re
import sys
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from port.parity.course.signatures import EIGHT
from port.parity.running.sources import notebook_language

_NAMES = "|".join(EIGHT)
_LINE_START = r'(?m)^[ \t"]*'  # in a notebook's file, each line of code starts with a quote
_UNWRITTEN = re.compile(rf"{_LINE_START}(raise NotImplementedError|pass\b)")
_MOST_CHARACTERS = 10_000_000  # that are searched


class Language(NamedTuple):
    name: str
    suffixes: tuple[str, ...]
    definition: re.Pattern[str]  # of one of the eight functions
    imports: re.Pattern[str]  # the words of a match may name other files

    def is_code(self, path: Path) -> bool:
        if path.suffix.lower() == ".ipynb":
            return notebook_language(path) == self.name.lower()
        return path.suffix.lower() in self.suffixes

    def defined_in(self, path: Path) -> set[str]:
        return set(self.definition.findall(searched_text(path)))

    def imported_by(self, path: Path) -> set[str]:
        """The names, without an ending, of the files and folders that a file may import."""
        lines = " ".join(self.imports.findall(searched_text(path)))
        return set(re.findall(r"[\w-]+", lines)) - sys.stdlib_module_names - {path.stem}


PYTHON = Language(
    "Python",
    (".py",),
    re.compile(rf"{_LINE_START}(?:def +)?({_NAMES})(?= *(?:=[^=]|\(.*\).*:|\([^)\n]*$))"),
    re.compile(rf"{_LINE_START}(?:from|import) +([\w., ]+)"),
)
R = Language(
    "R",
    (".r", ".rmd", ".qmd"),
    re.compile(rf"{_LINE_START}({_NAMES}) *(?:<-|=) *(?:function|\\)"),
    re.compile(r"\bsource\(([^)\n]*)"),
)


def searched_text(path: Path) -> str:
    """The start of a file. It is empty for a folder, or a file that cannot be read."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(_MOST_CHARACTERS)
    except OSError:
        return ""


def main_files(files: Collection[Path], language: Language) -> list[Path]:
    """The file that has the most functions, with those of the files that it imports. Several may be level."""
    code = [path for path in files if language.is_code(path)]
    # Some platforms accept code only as text, such as task.py.txt.
    texts = [path for path in files if path.suffix.lower() in ("", ".txt") and language.defined_in(path)]
    defined = {path: language.defined_in(path) for path in (*code, *texts)}
    imported = {path: language.imported_by(path) for path in defined}

    def rank(path: Path) -> tuple[int, int, bool, int]:
        reached = [path]
        for file in reached:  # which grows
            reached += [other for other in code if other.stem in imported[file] and other not in reached]
        offered = set().union(*(defined[file] for file in reached))
        unwritten = len(_UNWRITTEN.findall(searched_text(path)))
        is_template = 2 * unwritten >= len(offered)  # a stray `pass` does not count against a file
        written = max(len(offered) - unwritten, 0) if is_template else len(offered)
        return written, len(offered), path in code, len(defined[path])

    ranks = {path: rank(path) for path in defined}
    best = max(ranks.values(), default=None)
    level = [path for path in sorted(defined) if ranks[path] == best]
    # Where no file shows a function, a helper is no candidate; and of equal copies, one will do.
    helpers = set().union(*(imported[path] for path in level))
    level = [path for path in level if path.stem not in helpers] or level
    return sorted({(path.parent, searched_text(path)): path for path in level}.values())
