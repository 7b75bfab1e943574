"""Options and output that several commands share."""

import argparse
import json
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from port.columns.table import Spelling


def count(text: str) -> int:
    """A whole number, which R users may type as 1e4."""
    value = float(text)
    if value % 1 != 0:
        raise ValueError(text)
    return int(value)


def add_network_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--iters", type=count, metavar="N", help="iterations of gradient descent (default 10000)")
    parser.add_argument("--hidden-neurons", type=count, metavar="N", help="default 10")
    parser.add_argument("--learning-rate", type=float, metavar="R", help="default 0.9")
    parser.add_argument("--corrected-derivative", action="store_true", help="use the sigmoid's true derivative")
    parser.add_argument("--corrected-bias", action="store_true", help="give each unit its own bias gradient")


NETWORK_OPTIONS = ("iters", "hidden_neurons", "learning_rate", "corrected_derivative", "corrected_bias")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that the user set, so that the library's defaults apply to the rest."""
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def add_spelling_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the table (seldom needed)")
    group.add_argument("--sep", type=lambda text: "\t" if text in ("\\t", "tab") else text, help="the separator")
    group.add_argument("--dec", choices=".,", metavar="MARK", help="the decimal mark: a point or a comma")
    group.add_argument("--encoding", help="default UTF-8")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether row 1 names the columns; else they are V1, V2, ...",
    )
    group.add_argument(
        "--na", action="append", metavar="TEXT", help="a further marker of a missing value; may be repeated"
    )
    group.add_argument("--day-first", action="store_const", const=True, help="01/02/2024 is 1 February")
    group.add_argument("--month-first", action="store_const", const=False, dest="day_first", help="it is 2 January")


def spelling(arguments: argparse.Namespace) -> "Spelling":
    from port.columns.table import Spelling

    return Spelling(**given(arguments, "sep", "dec", "encoding", "header", "na", "day_first"))


def print_result(arguments: argparse.Namespace, result: Any) -> None:
    """Print an object as text, or its `to_dict()` as JSON."""
    if arguments.json:
        print_json(result.to_dict())
    else:
        print(result)


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=2, default=str))


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
