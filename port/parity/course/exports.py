"""A course platform's export: which of its entries belong to which student, and a folder of their own for each."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from port.parity.course import archives
from port.parity.course.archives import Allowance, CannotUnpack, is_archive, is_tools_folder
from port.parity.course.main_files import PYTHON, Language, R, searched_text

EXPORT_LIMIT = 1000, 100_000  # megabytes and files, unpacked
STUDENT_LIMIT = 100, 10_000  # of all of one student's archives
_MOST_NESTING = 3  # archives, one inside the other, in a student's work
_LARGEST_COPY = 50_000_000  # bytes; a larger file is no code, nor anything that the functions read

# The names that platforms give to a student's entries. What follows the match is the student's own name for the file.
_PLATFORM_NAMES = [
    re.compile(pattern)
    for pattern in (
        r"(?P<student>.+_\d+)_assignsubmission_[a-z]+_?",  # Moodle
        r"(?P<student>.+?_.+?)_attempt_\d{4}(-\d\d){5}_?",  # Blackboard
        r"(?P<student>\d+-\d+ - .+?) - [^-]*\d{4}[^-]*(- |$)",  # Brightspace
        r"(?P<student>[^\W\d_][^_]*(_LATE)?_\d{3,})_(\d{3,}_|(?=text\.html|link\.html))",  # Canvas
    )
]
# What a script reads or writes, or a platform adds.
_DATA_SUFFIXES = (".csv", ".xlsx", ".parquet", ".npy", ".npz", ".pkl", ".rds", ".rdata", ".nnport", ".png", ".db")
_SYSTEM_FILES = ("__init__.py", "Thumbs.db", "desktop.ini")
_OUR_PAGE = '<meta name="generator" content="nnport">'


@dataclass
class Student:
    """The entries at the top of an export that are one student's."""

    name: str
    entries: list[Path]
    helpers: list[Path] = field(default_factory=list)  # other entries, which theirs import


def students_in(folder: Path, language: Language, taken: set[Path]) -> tuple[list[Student], list[Path]]:
    """The students, and the entries that are nobody's. `taken` has the files of the check's other side."""
    entries = [entry for entry in sorted(folder.iterdir()) if entry.resolve() not in taken and not _is_litter(entry)]
    named: dict[str, Student] = {}
    plain = []
    for entry in entries:
        if match := _platform_name(entry):
            named.setdefault(match["student"], Student(match["student"], [])).entries.append(entry)
        else:
            plain.append(entry)
    if len(named) == 1 and _may_be_a_class(next(iter(named.values())), language):  # as in task_2027_31415_ana.py
        named, plain = {}, entries

    helpers = {entry: _helpers_of(entry, plain, language) for entry in plain}
    shared = {helper for used in helpers.values() for helper in used}
    work = [entry for entry in plain if entry not in shared and _could_be_work(entry, language)]
    with_code = {_name_of(entry) for entry in work if entry.is_dir() or is_archive(entry) or language.is_code(entry)}
    students = list(named.values())
    for entry in work:
        is_report = entry.suffix.lower() in (".pdf", ".docx", ".html") and _name_of(entry) in with_code
        if not is_report:
            students.append(Student(_name_of(entry), [entry], helpers[entry]))
    used = {entry for student in students for entry in student.entries}
    return sorted(students, key=lambda student: student.entries), [entry for entry in entries if entry not in used]


def has_functions(student: Student, language: Language) -> bool:
    """Whether the student has a definition of one of the functions, or an archive that may."""
    files = (file for entry in student.entries for file in files_in(entry))
    return any(is_archive(file) or language.defined_in(file) for file in files)


def set_apart(student: Student, folder: Path) -> list[str]:
    """Copy a student's work into `folder`, unpacked, where it can import nobody else's. Returns what went wrong."""
    allowance, problems = Allowance(*STUDENT_LIMIT), []

    def unpack(archive: Path, target: Path, depth: int) -> None:
        try:
            if depth > _MOST_NESTING:
                raise CannotUnpack("lies inside too many other archives")
            archives.unpack(archive, target, allowance)
        except CannotUnpack as error:
            shutil.rmtree(target, ignore_errors=True)
            problems.append(f"{archive.name} {error}.")
            return
        for inner in list(filter(is_archive, files_in(target))):
            unpack(inner, archives.free_path(inner.with_name(archives.stem(inner.name))), depth + 1)

    for entry in (*student.entries, *student.helpers):
        for file in files_in(entry):
            target = archives.free_path(folder / _own_name(entry) / file.relative_to(entry))
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                if is_archive(file):
                    unpack(file, target, 1)
                elif file.stat().st_size > _LARGEST_COPY:
                    problems.append(f"{file.name} is left out, since it is over {_LARGEST_COPY // 10**6} MB.")
                else:
                    shutil.copyfile(file, target)
            except OSError as error:
                problems.append(f"{file.name} cannot be read: {error.strerror}.")
    return problems


def files_in(entry: Path) -> Iterator[Path]:
    """The entry itself, or the files anywhere inside it. A link in there could lead to another student's work."""
    if entry.is_file():
        yield entry
        return
    try:
        inside = sorted(entry.iterdir())
    except OSError:
        return
    for path in inside:
        if not path.is_symlink() and (path.name == "__init__.py" or not _is_litter(path)):
            yield from files_in(path)


def _may_be_a_class(student: Student, language: Language) -> bool:
    """Several entries with the functions may be a whole class, whose names only look like a platform's."""
    return sum(has_functions(Student("", [entry]), language) for entry in student.entries) > 1


def _platform_name(entry: Path) -> re.Match[str] | None:
    return next(filter(None, (pattern.match(entry.name) for pattern in _PLATFORM_NAMES)), None)


def _name_of(entry: Path) -> str:
    return entry.name if entry.is_dir() else archives.stem(entry.name).removesuffix(".py")


def _own_name(entry: Path) -> Path:
    """A file gets back the name that its author gave it, by which their other files import it."""
    match = _platform_name(entry)
    if match is None or entry.is_dir():
        return Path(entry.name)
    name = entry.name[match.end() :]
    return Path(match["student"], name if name.strip(".") and not name.startswith(".") else entry.name)


def _is_litter(entry: Path) -> bool:
    if entry.is_dir():
        return is_tools_folder(entry.name) or (entry / "pyvenv.cfg").exists()
    is_hidden = entry.name.startswith((".", "~$")) or entry.name in _SYSTEM_FILES
    return is_hidden and not (PYTHON.is_code(entry) and PYTHON.defined_in(entry))


def _helpers_of(entry: Path, entries: list[Path], language: Language) -> list[Path]:
    """The entries beside a file that it imports. One that has a train_nn is a student's work, and no helper."""
    reached = [entry]
    for file in reached:  # which grows
        imported = language.imported_by(file) if file.is_file() else set()
        for other in entries:
            if other.stem in imported and other not in reached and (other.is_dir() or language.is_code(other)):
                files = list(filter(language.is_code, files_in(other)))
                if files and not any("train_nn" in language.defined_in(path) for path in files):
                    reached.append(other)
    return reached[1:]


def _could_be_work(entry: Path, language: Language) -> bool:
    """All but data, and plain text without the functions. In doubt, a row too many does less harm than one too few."""
    if entry.is_dir():
        return entry.name.lower() != "data" or any(map(language.is_code, files_in(entry)))
    if language.is_code(entry) or is_archive(entry):
        return True
    if entry.suffix.lower() in _DATA_SUFFIXES or not entry.is_file():
        return False
    text = searched_text(entry)
    if entry.suffix.lower() == ".html":  # a notebook that was saved as a page
        return "train_nn" in text and _OUR_PAGE not in text
    return "\0" in text or text.startswith("%PDF") or bool(PYTHON.defined_in(entry) or R.defined_in(entry))
