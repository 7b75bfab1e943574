"""Parse the command line, run one command, and turn whatever stops it into a message and an exit status."""

import argparse
import gc
import io
import json
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

from port._base.errors import MissingPrerequisite, Notice, OutOfMemory
from port._base.files import is_closed_pipe

COMMANDS = {
    "course": "run the chapter's example on the Default data",
    "parity": "check the course's eight functions, in Python against R",
    "verify": "check any R script against its Python translation; this runs both files",
    "train": "fit a model to your own table, score it and save it",
    "predict": "predict each row of a table with a saved model",
    "evaluate": "judge a saved model: scores, errors, thresholds and groups",
    "compare": "choose the best kind of model for a table",
}
CHECKS = ("parity", "verify")  # the commands whose JSON has a verdict
BAD_INPUT, INTERRUPTED, CLOSED_PIPE, TERMINATED = 2, 130, 141, 143


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if sys.stderr is None:  # closed, in which case print would send messages to standard output
        sys.stderr = io.StringIO()
    if sys.stdout is None:
        return _stop("Standard output is closed. Send it to /dev/null instead.", [])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows would give a pipe or a file its local code page
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        return _run(words)
    except KeyboardInterrupt:
        return _stop("Interrupted.", [], INTERRUPTED)
    except MemoryError as error:
        return _stop(str(OutOfMemory.of(error)), words)
    except (ValueError, MissingPrerequisite) as error:
        return _stop(str(error), words)
    except OSError as error:
        has_no_reader = is_closed_pipe(error, 1)
        if error.filename is None:
            _discard_output()
        if has_no_reader:
            return CLOSED_PIPE
        place = error.filename or "standard output"
        return _stop(f"{error.strerror or error}: {place}. Check its space and permissions.", words)


def console_script() -> NoReturn:
    """`main` as a process of its own, which stops its workers and removes its drafts when it is told to end."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))
    # Python's search for cycles would take a third of a short run, going over pandas' objects as they load and at exit.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def _run(words: list[str]) -> int:
    arguments = build_parser().parse_args(words)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", Notice)
        warnings.showwarning = _show_notice
        status: int = arguments.run(arguments)
    sys.stdout.flush()
    return status


class _CommandParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """A mistake in the options is bad input like any other."""
        raise ValueError(f"{message}. See `{self.prog} --help`.")


def build_parser() -> argparse.ArgumentParser:
    parser = _CommandParser(
        prog="nnport",
        description="A statistics course's R neural network in Python, checked against R.",
        epilog="Exit status: 0 success, 1 a failed check, 2 bad input or a missing prerequisite.",
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        module = import_module(f"port.cli.{name}")
        command = commands.add_parser(name, help=summary, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print the results as JSON")
        command.set_defaults(run=module.run)
    return parser


def _show_notice(message: Warning | str, *_: Any, **__: Any) -> None:
    print(f"Note: {message}", file=sys.stderr)


def _stop(message: str, words: list[str], status: int = BAD_INPUT) -> int:
    """`words` is the command line. One that asks for JSON gets the message as JSON too."""
    print(f"nnport: {message}", file=sys.stderr)
    if "--json" in words:
        verdict = {"passed": False} if words[0] in CHECKS else {}
        print(json.dumps(verdict | {"error": message}, indent=2))
    return status


def _discard_output() -> None:
    """Else Python would try again to flush it on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
