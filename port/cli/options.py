"""Options and output that several commands share."""

import argparse
import json
import math
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from port.tabular.model import TableModel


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


def add_reading_options(parser: argparse.ArgumentParser) -> None:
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


READING_OPTIONS = ("sep", "dec", "encoding", "header", "na", "day_first")


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a CSV file")
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    parser.add_argument("--seed", type=int, metavar="N", help="default 1")
    group = parser.add_argument_group("the columns (worked out from the table unless given)")
    group.add_argument("--task", choices=("classification", "regression"))
    group.add_argument("--positive", metavar="LABEL", help="the class of interest, of two")
    group.add_argument("--class-weight", choices=("balanced",), help="give each class the same weight in all")
    for role, meaning in (("drop", "leave out"), ("categorical", "take as levels"), ("numeric", "take as numbers")):
        group.add_argument(f"--{role}", nargs="+", action="extend", metavar="COLUMN", help=f"columns to {meaning}")


STUDY_OPTIONS = ("seed", "task", "positive", "class_weight", "drop", "categorical", "numeric", *READING_OPTIONS)


def add_judging_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--group", metavar="COLUMN", help="compare the results for this column's values")
    parser.add_argument("--baseline", type=float, metavar="ERROR", help="a reachable share of wrong answers, or RMSE")
    parser.add_argument("--threshold", metavar="RULE", help="f1, precision=0.8, recall=0.9, or a probability")
    parser.add_argument("--out", metavar="MODEL", help="save the model, with its threshold")
    parser.add_argument("--html", metavar="FILE", help="write the report as one page with plots")


def check_outputs(arguments: argparse.Namespace, *inputs: str | None) -> None:
    """Find out before the work whether its files can be written, and that none takes the place of another."""
    from port.files import check_output

    out, html, plot = (getattr(arguments, name, None) for name in ("out", "html", "plot"))
    check_output(out, *inputs)
    if html:
        from port.report.page import check_page

        check_page(html, out, *inputs)
    if plot:
        from port.report.figures import check_picture

        check_picture(plot, out, *inputs)


def load_table_model(path: str) -> "TableModel":
    from port import storage
    from port.tabular.model import KIND, TableModel

    return storage.read(path, {KIND: TableModel.from_content})


def print_result(arguments: argparse.Namespace, result: Any, text: object) -> None:
    if arguments.json:
        print_json(result.to_dict())
    else:
        print(text)


def print_json(value: Any) -> None:
    print(json.dumps(_plain(value), indent=2, default=str))


def _plain(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
