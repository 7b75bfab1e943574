"""Parse the command line, run one command, and turn whatever stops it into a message and an exit status."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from port.errors import MissingPrerequisite, Notice

COMMANDS = {
    "course": "run the chapter's example on the Default data",
    "parity": "check Python against R, and find the first step that differs",
    "train": "fit a model to your own table, score it and save it",
    "predict": "predict each row of a table with a saved model",
    "evaluate": "judge a saved model: scores, errors, thresholds and groups",
    "compare": "choose the best kind of model for a table",
}
BAD_INPUT, INTERRUPTED, CLOSED_PIPE = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", Notice)
            warnings.showwarning = _show_notice
            status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _discard_output()
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return _stop("Interrupted.", INTERRUPTED)
    except MemoryError:
        return _stop("There is not enough memory for this job. Use fewer rows or a smaller model.")
    except UnicodeEncodeError as error:
        return _stop(f"The output has text that {error.encoding} cannot show. Set PYTHONUTF8=1, or write to a file.")
    except (ValueError, MissingPrerequisite) as error:
        return _stop(str(error))
    except OSError as error:
        _discard_output()
        return _stop(
            f"{error.strerror or error}: {error.filename or 'standard output'}. Check its space and permissions."
        )


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nnport",
        description="A statistics course's R neural network in Python, checked against R.",
        epilog="Exit status: 0 success, 1 a failed parity check, 2 bad input or a missing prerequisite.",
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


def _stop(message: str, status: int = BAD_INPUT) -> int:
    print(f"nnport: {message}", file=sys.stderr)
    return status


def _discard_output() -> None:
    """Else Python would try again to flush it on exit, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
