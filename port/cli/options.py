"""Options and output that several commands share."""

import argparse
import csv
import json
import math
import sys
from typing import TYPE_CHECKING, Any, TextIO

from port._base.course_settings import HIDDEN_NEURONS, ITERS, LEARNING_RATE
from port.tabular import keywords

if TYPE_CHECKING:
    from port.tabular.model import TableModel


def count(text: str) -> int:
    """A whole number, which R users may type as 1e4."""
    value = float(text)
    if value % 1 != 0:
        raise ValueError(text)
    return int(value)


def separator(text: str) -> str:
    """A tab is hard to type in a shell."""
    return "\t" if text in ("\\t", "tab") else text


def add_network_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--iters", type=count, metavar="N", help=f"iterations of gradient descent (default {ITERS})")
    parser.add_argument("--hidden-neurons", type=count, metavar="N", help=f"default {HIDDEN_NEURONS}")
    parser.add_argument("--learning-rate", type=float, metavar="R", help=f"default {LEARNING_RATE}")
    parser.add_argument("--corrected-derivative", action="store_true", help="use the sigmoid's true derivative")
    parser.add_argument("--corrected-bias", action="store_true", help="give each unit its own bias gradient")


NETWORK_OPTIONS = ("iters", "hidden_neurons", "learning_rate", "corrected_derivative", "corrected_bias")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that the user set, so that the library's defaults apply to the rest."""
    return keywords.given(vars(arguments), names)


def add_layout_options(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("reading the table (seldom needed)")
    group.add_argument("--sep", type=separator, help="the separator")
    group.add_argument("--dec", choices=".,", metavar="MARK", help="the decimal mark: a point or a comma")
    group.add_argument("--encoding", help="of the files that are read (default UTF-8)")
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether row 1 names the columns; else they are V1, V2, ...",
    )
    group.add_argument(
        "--na", action="append", metavar="TEXT", help="a further marker of a missing value; may be repeated"
    )
    return group


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = add_layout_options(parser)
    group.add_argument(
        "--not-na", action="append", metavar="TEXT", help="a usual marker, such as NA, that is a real label here"
    )
    group.add_argument(
        "--merge-spellings",
        action="store_const",
        const=True,
        help="labels that differ only in letter case or trailing zeros are one level",
    )
    group.add_argument(
        "--keep-spellings", action="store_const", const=False, dest="merge_spellings", help="they are different levels"
    )
    group.add_argument("--day-first", action="store_const", const=True, help="01/02/2024 is 1 February")
    group.add_argument("--month-first", action="store_const", const=False, dest="day_first", help="it is 2 January")


READING_OPTIONS = keywords.ReadingOptions._fields


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a CSV file")
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the column to predict")
    parser.add_argument("--seed", type=int, metavar="N", help="default 1")
    group = parser.add_argument_group("the columns (worked out from the table unless given)")
    group.add_argument("--task", choices=("classification", "regression"))
    group.add_argument("--positive", metavar="LABEL", help="the class of interest, of two")
    group.add_argument("--class-weight", choices=("balanced",), help="give each class the same weight in all")
    for role, meaning in (("drop", "leave out"), ("categorical", "take as levels"), ("numeric", "take as numbers")):
        group.add_argument(f"--{role}", nargs="+", action="extend", metavar="COLUMN", help=f"columns to {meaning}")
    group = parser.add_argument_group("splitting the rows (worked out from the table unless given)")
    group.add_argument("--split-by", metavar="COLUMN", help="keep the rows of each customer, say, on one side")
    group.add_argument("--time", metavar="COLUMN", help="hold out the latest rows by this column")
    group.add_argument("--split", choices=("auto", "random"), help="random: ignore any copies, groups and drift")


TRAINING_OPTIONS = ("seed", *keywords.ColumnOptions._fields, *keywords.SplitOptions._fields, *READING_OPTIONS)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from train or compare, or R's .rds or .RData file")
    group = parser.add_argument_group("a model from R")
    group.add_argument("--name", metavar="OBJECT", help="which model, if the file holds several: north/model in lists")
    group.add_argument(
        "--pre-process", metavar="FILE", help="caret's preProcess for the fit: its file, or its name in MODEL"
    )
    group.add_argument("--prepared", action="store_true", help="the rows are already scaled as a bare fit expects")
    group.add_argument(
        "--levels",
        type=_column_and_levels,
        action="append",
        metavar="COLUMN=A,B,C",
        help="a factor's levels in R's order, if the fit lacks them; none if it was numbers; may be repeated",
    )
    group.add_argument("--rep", metavar="N", help="for neuralnet, the repetition that predicts, or best (default 1)")
    group.add_argument("--s", metavar="LAMBDA", help="for glmnet, the penalty: a number, lambda.min or lambda.1se")
    group.add_argument("--n-trees", type=int, metavar="N", help="for gbm and xgboost, the rounds that predict")
    group.add_argument("--formula", metavar="TEXT", help="for glmnet and xgboost, the formula of their model.matrix")


def _column_and_levels(text: str) -> tuple[str, list[str]]:
    column, equals, levels = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} lists no levels. Write them in order, as in size=S,M,L")
    return column, next(csv.reader([levels], skipinitialspace=True))


def model_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """The keywords of `TableModel.predict` that are for a model from R."""
    return {"rep": arguments.rep, "levels": dict(arguments.levels) if arguments.levels else None}


def add_judging_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--group", metavar="COLUMN", help="compare the results for this column's values")
    parser.add_argument("--baseline", type=float, metavar="ERROR", help="a reachable share of wrong answers, or RMSE")
    parser.add_argument("--threshold", metavar="RULE", help="f1, precision=0.8, recall=0.9, or a probability")
    parser.add_argument("--out", metavar="MODEL", help="save the model, with its threshold")
    parser.add_argument("--html", metavar="FILE", help="write the report as one page with plots")


def check_outputs(arguments: argparse.Namespace, *inputs: str | None) -> None:
    """Find out before the work whether its files can be written, and that none takes the place of another."""
    from port._base.files import check_output

    out, html, plot = _outputs(arguments)
    check_output(out, *inputs)
    if html is not None:
        from port.report.document import check_page

        check_page(html, out, *inputs)
    if plot is not None:
        from port.report.document import check_picture

        check_picture(plot, out, html, *inputs)


def load_table_model(arguments: argparse.Namespace) -> "TableModel":
    from port.exchange import load
    from port.r.rds import UndecodableText
    from port.tabular.model import TableModel

    options = given(arguments, "name", "pre_process", "prepared", "s", "n_trees", "formula")
    if arguments.formula is not None:  # its matrix cannot be built without them
        options["levels"] = model_options(arguments)["levels"]
    try:
        model = load(arguments.model, **options)
    except UndecodableText:  # --encoding is first of all the table's, and the model's text may well be in another
        model = load(arguments.model, **options, encoding=arguments.encoding)
    if not isinstance(model, TableModel):
        raise ValueError(
            f"{arguments.model} holds a {type(model).__name__}, and not a model of a table. "
            "Pass a file from nnport train, or a fitted model that R saved."
        )
    return model


def print_result(arguments: argparse.Namespace, result: Any, text: object) -> None:
    """The summary goes to standard error if one of the command's files takes up standard output."""
    from port._base.files import is_standard_output

    taken = any(is_standard_output(path) for path in _outputs(arguments) if path)
    stream = sys.stderr if taken else sys.stdout
    if arguments.json:
        print_json(result.to_dict(), stream)
    else:
        print(text, file=stream)


def print_json(value: Any, stream: TextIO | None = None) -> None:
    print(json.dumps(_plain(value), indent=2, default=str), file=stream)


def _outputs(arguments: argparse.Namespace) -> list[str | None]:
    return [getattr(arguments, name, None) for name in ("out", "html", "plot")]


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
