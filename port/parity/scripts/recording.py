"""A run of an R script, stored so that a translation can be checked without R."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from port._base import storage
from port._base.codec import from_content
from port._base.errors import listing
from port._base.files import StrPath
from port.parity.running.r_files import UsedFiles, added_files, changed_files, content_hashes, listings
from port.parity.running.sources import Source, relative_name
from port.parity.scripts.calls import Call, RFunction, ScriptRun, Values
from port.parity.scripts.history import ScriptHistory

KIND = "recording of an R script"

_BLOCK_BYTES = 2**24


@dataclass(frozen=True)
class _Recording:
    """Files are named by their paths from the script's folder."""

    script: str  # its fingerprint
    runnable: str | None  # the hash of a document's code as it is knitted, where that is known
    sourced: dict[str, str]  # each file with the hash of its content
    read: dict[str, str]
    listed: list[tuple[str, str, list[str]]]
    written: list[str]
    functions: list[RFunction]
    unwatchable: dict[str, str]
    values: list[bytes]  # the file of `Values`, in blocks
    ends: np.ndarray
    encoding: str | None
    history: ScriptHistory | None = None
    draws: Sequence[tuple[int, int]] = ()
    problems: Sequence[str] = ()


def write_recording(path: StrPath, source: Source, sourced_files: dict[str, str], run: ScriptRun) -> None:
    named = partial(relative_name, folder=source.folder)
    with run.values.path.open("rb") as file:
        blocks = list(iter(lambda: file.read(_BLOCK_BYTES), b""))
    recording = _Recording(
        script=source.fingerprint(),
        runnable=source.runnable_hash(),
        sourced=sourced_files,
        read=content_hashes([file for file in run.files.read if named(file) not in sourced_files], source.folder),
        listed=listings(run.files, source.folder),
        written=list(map(named, run.files.written)),
        functions=_with_files(run.functions, lambda file, has_changed: (named(Path(file)), has_changed)),
        unwatchable=run.unwatchable,
        values=blocks,
        ends=run.values.ends,
        encoding=run.values.encoding,
        history=run.history,
        draws=run.values.draws,
        problems=run.problems,
    )
    storage.write(path, KIND, recording)


def read_recording(path: StrPath, source: Source, folder: Path) -> ScriptRun:
    """The recorded run, unless the code or the data has changed. Its values are unpacked into `folder`."""
    recording: _Recording = storage.read(path, {KIND: partial(from_content, annotation=_Recording)})
    _refuse_if_outdated(path, recording, source)
    values = Values(folder / "values", recording.ends, recording.encoding, recording.draws)
    with values.path.open("wb") as file:
        file.writelines(recording.values)

    def here(name: str, has_changed: bool) -> tuple[str, bool]:
        file = (source.folder / name).resolve()
        return str(file), has_changed or not file.exists()

    read = tuple((source.folder / name).resolve() for name in (*recording.read, *recording.sourced))
    files = UsedFiles(read, tuple((source.folder / name).resolve() for name in recording.written))
    return ScriptRun(
        _with_files(recording.functions, here),
        recording.unwatchable,
        values,
        files,
        recording.history,
        recording.problems,
    )


def _refuse_if_outdated(path: StrPath, recording: _Recording, source: Source) -> None:
    remedy = f"Where R is installed, record it again with --record {path}."
    is_same_code = recording.script == source.fingerprint() and recording.runnable in (None, source.runnable_hash())
    if not is_same_code or not source.still_has(recording.sourced):
        raise ValueError(
            f"{path} was recorded from other R code than {source.name} and the files that it sources now hold. {remedy}"
        )
    if changed := changed_files(recording.read, source.folder) + added_files(recording.listed, source.folder):
        raise ValueError(f"{path} was recorded from other data than {listing(changed)} now holds. {remedy}")


def _with_files(functions: list[RFunction], convert: Callable[[str, bool], tuple[str, bool]]) -> list[RFunction]:
    """The functions, with each file that a call used converted."""

    def converted(call: Call) -> Call:
        return replace(call, files=dict(convert(*file) for file in call.files.items()))

    return [replace(function, calls=list(map(converted, function.calls))) for function in functions]
