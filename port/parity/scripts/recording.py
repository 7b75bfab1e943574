"""A run of an R script, stored so that a translation can be checked without R."""

import zlib
from pathlib import Path

import numpy as np

from port._base import storage
from port._base.errors import listing
from port._base.files import StrPath
from port.parity.comparing.twins import Answer, packed, unpacked
from port.parity.recordings import load_trace, store_trace
from port.parity.running.r_files import UsedFiles, added_files, changed_files, content_hashes, listings
from port.parity.running.sources import Source, relative_name
from port.parity.scripts.calls import Call, RFunction, ScriptRun, Values
from port.r.rds import RObject, serialize

KIND = "recording of an R script"

_BLOCK_BYTES = 2**24


def write_recording(path: StrPath, source: Source, sourced_files: dict[str, str], run: ScriptRun) -> None:
    def stored_call(call: Call) -> storage.Content:
        return vars(call) | {
            "files": {relative_name(Path(file), source.folder): was for file, was in call.files.items()}
        }

    with run.values.path.open("rb") as file:
        blocks = list(map(packed, iter(lambda: file.read(_BLOCK_BYTES), b"")))
    functions = [
        vars(function)
        | {"calls": list(map(stored_call, function.calls)), "traces": list(map(store_trace, function.traces))}
        for function in run.functions
    ]
    data_files = [file for file in run.files.read if relative_name(file, source.folder) not in sourced_files]
    content = {
        "script": source.fingerprint(),
        "sourced": sourced_files,
        "read": content_hashes(data_files, source.folder),
        "listed": listings(run.files, source.folder),
        "runnable": source.runnable_hash(),
        "written": [relative_name(file, source.folder) for file in run.files.written],
        "functions": functions,
        "unwatchable": run.unwatchable,
        "values": blocks,
        "ends": run.values.ends,
        "encoding": run.values.encoding,
    }
    storage.write(path, KIND, content)


def read_recording(path: StrPath, source: Source, folder: Path) -> ScriptRun:
    """The recorded run, unless the code or the data has changed. Its values are unpacked into `folder`."""

    def call(stored: storage.Content) -> Call:
        paths = {(source.folder / name).resolve(): has_changed for name, has_changed in stored["files"].items()}
        files: storage.Content = {"files": {str(path): was or not path.exists() for path, was in paths.items()}}
        return Call(**stored | files)

    def function(stored: storage.Content) -> RFunction:
        calls = list(map(call, stored["calls"]))
        parts: storage.Content = {"calls": calls, "traces": list(map(load_trace, stored["traces"]))}
        return RFunction(**stored | parts)

    def recording(stored: storage.Content) -> tuple[storage.Content, ScriptRun]:
        stored = stored if "ends" in stored else _from_version_2(stored)
        values = Values(folder / "values", stored["ends"], stored["encoding"])
        with values.path.open("wb") as file:
            file.writelines(map(zlib.decompress, stored["values"]))
        read, written = ((source.folder / name for name in names) for names in (stored["read"], stored["written"]))
        files = UsedFiles((*read, *(source.folder / name for name in stored["sourced"])), tuple(written))
        run = ScriptRun(list(map(function, stored["functions"])), dict(stored["unwatchable"]), values, files)
        return {name: stored[name] for name in ("script", "runnable", "sourced", "read", "listed")}, run

    origin, run = storage.read(path, {KIND: recording})
    remedy = f"Where R is installed, record it again with --record {path}."
    is_same_code = origin["script"] == source.fingerprint() and origin["runnable"] in (None, source.runnable_hash())
    if not is_same_code or not source.still_has(origin["sourced"]):
        raise ValueError(
            f"{path} was recorded from other R code than {source.name} and the files that it sources now hold. {remedy}"
        )
    if changed := changed_files(origin["read"], source.folder) + added_files(origin["listed"], source.folder):
        raise ValueError(f"{path} was recorded from other data than {listing(changed)} now holds. {remedy}")
    return run


def _from_version_2(stored: storage.Content) -> storage.Content:
    """Version 2 kept values with each call, and did not note who made a call: so a function's users count as that."""
    values: list[bytes] = []

    def added(content: bytes | None) -> int | None:
        if content is not None:
            values.append(content)
        return None if content is None else len(values) - 1

    def function(old: storage.Content) -> storage.Content:
        positions = [added(unpacked(value)) for value in old["values"]]
        users = (other["name"] for other in stored["functions"] if other is not old and old["name"] in other["uses"])
        caller = next(users, None)
        calls, is_result = [call(each, positions, caller) for each in old["calls"]], caller is None
        unseen = "the script calls an earlier definition of it too" if old["earlier_calls"] and is_result else None
        kept = {name: part for name, part in old.items() if name != "values"}
        return kept | {"calls": calls, "unseen": unseen, "is_named_outside": is_result, "final_variables": None}

    def call(old: storage.Content, positions: list[int | None], caller: str | None) -> storage.Content:
        answer = Answer.load(old["answer"])
        state = answer.random_state
        return {
            **{kind: [(name, positions[at]) for name, at in old[kind]] for kind in ("named", "dots")},
            "number": old["number"],
            "caller": caller,
            "files": {},
            "problem": old["problem"],
            "variables": added(unpacked(old["variables"])),
            "result": added(answer.result),
            "error": answer.error,
            "is_rejection": answer.is_rejection,
            "random_state": None if state is None else added(serialize(RObject("integer", state.astype(np.int32)))),
            "random_end": None,
        }

    functions = list(map(function, stored["functions"]))
    ends = np.cumsum(list(map(len, values)), dtype=np.int64)
    unknown: storage.Content = {
        "read": {},
        "listed": [],
        "written": [],
        "unwatchable": {},
        "encoding": None,
        "runnable": None,
    }
    return stored | unknown | {"functions": functions, "values": list(map(packed, values)), "ends": ends}
