"""What `--py-file` or `--r-file` names, as a list of submissions: one for each file, or each student of an export."""

import glob
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from port._base.errors import listing, notify
from port._base.files import StrPath, check_output, expanded, open_input
from port.parity.course import archives
from port.parity.course.archives import Allowance, CannotUnpack, is_archive
from port.parity.course.exports import EXPORT_LIMIT, Student, files_in, has_functions, set_apart, students_in
from port.parity.course.main_files import PYTHON, Language, R, main_files

Files = StrPath | Iterable[StrPath] | None

_MOST_VERSIONS = 5  # of one student's code, which are all checked
_OUR_OUTPUTS = (".csv", ".html", ".nnport")


@dataclass(frozen=True)
class Submission:
    """One row of the marks."""

    student: str
    file: str  # the entry, as the user would name it
    code: tuple[StrPath | None, ...]  # the main file, or several that are level; None stands for nnport's own code
    problems: tuple[str, ...] = ()  # what could not be read, and why there is no code if there is none
    copied_to: str = ""  # a temporary folder, which stands for `copied_from`
    copied_from: str = ""

    def as_named(self, text: str) -> str:
        """`text` with the export's own paths in the place of the temporary ones."""
        return text.replace(self.copied_to, self.copied_from) if self.copied_to else text


class Submissions(NamedTuple):
    rows: list[Submission]
    several: bool  # an export counts as several, whatever it holds
    left_out: tuple[str, ...] = ()  # the entries of an export that got no row

    @property
    def only_file(self) -> StrPath | None:
        return self.rows[0].code[0]


def list_submissions(r_files: Files, py_files: Files, scratch: Path) -> tuple[Submissions, Submissions]:
    """Each side's submissions in the order given. Those of an export are in name order, and copied into `scratch`."""
    r_names, py_names = _names(r_files), _names(py_files)
    return _submissions(r_names, R, py_names, scratch), _submissions(py_names, PYTHON, r_names, scratch)


def protect_submissions(output: StrPath | None, r_files: Files, py_files: Files) -> None:
    """Refuse an output that would take the place of submitted work. Earlier marks at the top of an export may go."""
    if output is None:
        return
    path = Path(os.path.realpath(expanded(output)))
    for name in (*_names(r_files), *_names(py_files)):
        check_output(output, name)
        folder = Path(os.path.realpath(expanded(name)))
        if path.is_relative_to(folder) and path.exists() and (path.parent != folder or path.suffix not in _OUR_OUTPUTS):
            check_output(output, output)


def is_among_submissions(folder: StrPath, r_files: Files, py_files: Files) -> bool:
    path = expanded(folder).resolve()
    return any(path.is_relative_to(expanded(name).resolve()) for name in (*_names(r_files), *_names(py_files)))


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


def _is_export(name: StrPath) -> bool:
    return expanded(name).is_dir() or is_archive(name)


def _submissions(names: list[StrPath], language: Language, other_side: list[StrPath], scratch: Path) -> Submissions:
    if not names:
        return Submissions([Submission("nnport", "nnport", (None,))], several=False)
    taken = {expanded(name).resolve() for name in other_side}
    rows, left_out = [], []
    for name in names:
        student = expanded(name).resolve().name if expanded(name).is_dir() else archives.stem(Path(name).name)
        if not _is_export(name):
            rows.append(Submission(student, str(name), (name,)))
            continue
        try:
            found, unused = _export(name, language, taken, scratch)
        except ValueError as error:
            if len(names) == 1:
                raise
            found, unused = [Submission(student, str(name), (), (str(error),))], []
        if len(names) > 1 and len(found) == 1:  # the shell has listed an export, and this is one student of it
            found = [replace(found[0], student=student, file=str(name))]
        rows += found
        left_out += unused
    if left_out:
        notify(f"These entries hold helpers, data or no code, and get no row: {listing(left_out)}.")
    counts = Counter(row.student for row in rows)
    rows = [replace(row, student=row.file) if counts[row.student] > 1 else row for row in rows]
    return Submissions(rows, len(names) > 1 or _is_export(names[0]), tuple(left_out))


def _export(name: StrPath, language: Language, taken: set[Path], scratch: Path) -> tuple[list[Submission], list[str]]:
    """A submission for each student, and the names of the entries that are nobody's."""
    shown = Path(name)
    try:
        students, unused = students_in(_opened(name, scratch), language, taken)
        while wrapped := _wrapped_class(students, language):
            shown /= students[0].entries[0].name
            students, unused = wrapped[0], unused + wrapped[1]
    except OSError as error:
        raise ValueError(f"Cannot read {name}: {error.strerror}. Give the path of a readable folder.") from error
    if not students:
        endings = ", ".join(language.suffixes)
        raise ValueError(f"{name} holds no file that ends in {endings} or .ipynb. Pass the folder that has them.")
    return [_submission(student, shown, language, scratch) for student in students], [path.name for path in unused]


def _opened(name: StrPath, scratch: Path) -> Path:
    if expanded(name).is_dir():
        return expanded(name)
    open_input(name).close()
    folder = Path(tempfile.mkdtemp(dir=scratch))
    try:
        archives.unpack(expanded(name), folder, Allowance(*EXPORT_LIMIT))
    except CannotUnpack as error:
        raise ValueError(f"{name} {error}. If you trust it, unpack it yourself and pass the folder.") from error
    return folder


def _wrapped_class(students: list[Student], language: Language) -> tuple[list[Student], list[Path]] | None:
    """What `students_in` finds in an export's only folder, if that is a whole class and not one student's work."""
    if len(students) != 1 or len(students[0].entries) != 1 or not students[0].entries[0].is_dir():
        return None
    inside, unused = students_in(students[0].entries[0], language, set())
    is_class = sum(has_functions(student, language) for student in inside) > 1
    return (inside, unused) if is_class or _wrapped_class(inside, language) else None


def _submission(student: Student, export: Path, language: Language, scratch: Path) -> Submission:
    folder = Path(tempfile.mkdtemp(dir=scratch)).resolve()
    problems = set_apart(student, folder)
    helpers = [folder / helper.name for helper in student.helpers]
    files = [file for file in files_in(folder) if not any(map(file.is_relative_to, helpers))]
    code = main_files(files, language)
    if len(code) > _MOST_VERSIONS:
        problems.append(f"There are {len(code):,} files that could be the main one. Hand in just one of them.")
        code = []
    elif not code and not problems:
        held = f"only {listing(file.name for file in files)}" if files else "nor any other file"
        endings = ", ".join(language.suffixes)
        problems.append(f"There is no {language.name} code, {held}. Hand in a {endings} or .ipynb file, or a zip.")
    source = "" if export == Path() else f"{export}{os.sep}"
    entry = student.entries[0].name if len(student.entries) == 1 else student.name
    return Submission(student.name, source + entry, tuple(code), tuple(problems), f"{folder}{os.sep}", source)
