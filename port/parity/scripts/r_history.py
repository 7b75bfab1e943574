"""The history of an R script, from what variables.R noted. This decides which of its values are results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from port.parity.comparing.fits import SLACKS
from port.parity.running.r_driver import RDriver
from port.parity.running.sources import relative_name
from port.parity.scripts.history import InnerStep, Kept, ScriptHistory, Stop, Version, unread

_PLOTS = {".pdf", ".png", ".jpg", ".jpeg", ".svg", ".eps", ".ps", ".bmp", ".tif", ".tiff", ".gif"}


def read_history(
    driver: RDriver, noted: Mapping[str, Any], failure: Mapping[str, Any] | None, folder: Path
) -> ScriptHistory:
    """Files are named by their paths from `folder`, in which the script started."""
    statements, notes = noted["statements"], noted["versions"]
    versions: list[Version] = []
    for number, note in enumerate(notes):
        statement = statements[position(note["statement"])]
        # Within a loop, what is read after it is set leads to the statement's other values.
        within = [at for at, it in enumerate(notes) if it["is_read_within"] and it["statement"] == note["statement"]]
        inner = [at for at in within if at != number and (at < number or not note["is_read_within"])]
        versions.append(_version(driver, number, note, statement, inner, versions))
    versions += _files(driver, statements, versions, folder)

    is_read = {position(number) for statement in statements for number in statement["reads"]}
    settings = {at for at, note in enumerate(notes) if note["is_literal"] and at in is_read}  # such as a seed
    results = unread(versions) - settings
    for at, version in enumerate(versions):
        is_result = version.is_shown or version.sort == "file" or (at in results and not version.is_counter)
        versions[at] = replace(version, is_result=is_result)
    wanted = [it.number for it in versions if it.is_result and it.kept.whole is None and it.sort == "variable"]
    for at, whole in zip(wanted, driver("keep_results", np.array(wanted, float) + 1), strict=True):
        versions[at] = replace(versions[at], kept=replace(versions[at].kept, whole=optional_position(whole)))
    stop = failure and Stop(
        failure["message"][0].strip(), driver.line(failure["place"]), tuple(failure["still_to_set"])
    )
    return ScriptHistory(versions, stop or None)


def position(number: Any) -> int:
    """R's count from 1 as a position from 0."""
    return int(number[0] if isinstance(number, np.ndarray) else number) - 1


def optional_position(number: Any) -> int | None:
    return None if number is None or number != number else position(number)


def _version(
    driver: RDriver, number: int, note: Any, statement: Any, inner: list[int], earlier: list[Version]
) -> Version:
    name = note["name"][0] if note["name"] else None
    sources = sorted({*map(position, statement["reads"]), *inner})
    target = name if note["sort"] == ["variable"] else ""
    steps = (step for step in statement["steps"] if step["name"] == [target])
    version = Version(
        number,
        note["sort"][0],
        name,
        driver.line(note["place"]),
        _kept(note["kept"]),
        tuple(sources),
        _lines(statement),
        tuple(InnerStep(driver.line(step["place"]), step["role"][0], _kept(step["kept"])) for step in steps),
        is_shown=bool(note["is_shown"]),
        is_counter=bool(note["is_counter"]),
        times=position(note["times"]) + 1 if note["times"] else 1,
        draws=(int(statement["draws"][0]), int(statement["draws"][1])),
        or_else=optional_position(note["or_else"]),
        columns=tuple(note["columns"] or ()),
    )
    own_methods = [*statement["method"], *(note["kept"].get("method") or [])]
    known = [earlier[at] for at in sources if at < number]
    return _with_method(version, own_methods, known, set(statement["words"]), set(note["unchanged_columns"] or ()))


def _with_method(
    version: Version, own: list[str | None], sources: list[Version], words: set[str], unchanged: set[str]
) -> Version:
    """The least exact fit that it comes from, among its statement's `own` and those of its sources.

    A column of predictions leaves the rest of its table exact. Which columns a statement uses shows in its `words`.
    """
    tables = [source for source in sources if source.columns]
    exact = {name for table in tables for name in (table.exact_columns if table.method else table.columns)}
    loose = {name for table in tables if table.method for name in table.columns if name not in table.exact_columns}
    direct = [*own, *(source.method for source in sources if not source.columns)]
    uses_a_fit = any(direct) or bool(loose and (words & loose or not words & exact))
    if not (uses_a_fit or loose.intersection(version.columns)):
        return version
    exact = exact - (words - unchanged) if uses_a_fit else exact.union(version.columns)
    methods = filter(None, [*direct, *(table.method for table in tables)])
    return replace(version, method=max(methods, key=SLACKS.__getitem__), exact_columns=tuple(sorted(exact - loose)))


def _files(driver: RDriver, statements: list[Any], versions: list[Version], folder: Path) -> list[Version]:
    """Each data file that the script left, as a version of the statements that used it."""
    files: list[Version] = []
    for path in sorted(path for path in driver.files.used().written if path.suffix.lower() not in _PLOTS):
        writers = [it for it in statements if driver.files.changes(*map(int, it["files"])).get(str(path))]
        sources = sorted({position(number) for statement in writers for number in statement["reads"]})
        file = Version(
            len(versions) + len(files),
            "file",
            relative_name(path, folder),
            driver.line(writers[-1]["place"]) if writers else None,
            Kept(position(driver("spool_file", str(path)))),
            tuple(sources),
            _lines(writers[-1]) if writers else (0, 0),
            draws=(int(writers[0]["draws"][0]), int(writers[0]["draws"][1])) if writers else (0, 0),
        )
        files.append(
            _with_method(file, [it["method"][0] for it in writers], [versions[at] for at in sources], set(), set())
        )
    return files


def _kept(kept: Mapping[str, Any]) -> Kept:
    return Kept(optional_position(kept.get("whole")), optional_position(kept.get("sketch")))


def _lines(statement: Mapping[str, Any]) -> tuple[int, int]:
    return int(statement["place"]["number"][0]), int(statement["place"]["last"][0])
