"""Fit a model to a table, score it on rows that it did not see, and save it."""

import argparse
from collections.abc import Callable

from port._base.registry import KINDS
from port.cli import options
from port.tabular import keywords

_MODEL_OPTIONS: dict[str, tuple[Callable[[str], object], str]] = {
    "penalty": (float, "network, linear: the ridge penalty"),
    "degree": (int, "network, linear: add polynomial features up to this degree"),
    "max_depth": (int, "tree (default 4), forest, boosted"),
    "min_gain": (float, "tree: the least gain for a split"),
    "min_leaf": (int, "tree, forest: the fewest rows in a leaf"),
    "trees": (int, "forest (default 100), boosted"),
    "features": (
        lambda text: int(text) if text.isdecimal() else text,
        "forest: at each split; N, sqrt, or all for bagging",
    ),
    "learning_rate": (float, "boosted"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser)
    parser.add_argument("--model", choices=KINDS, type=str.lower, dest="kind", help="default network")
    parser.add_argument("--out", required=True, metavar="MODEL", help="the file to save it in")
    parser.add_argument(
        "--refit", action=argparse.BooleanOptionalAction, help="after scoring, fit again on all the rows"
    )
    parser.add_argument("--plot", metavar="FILE", help="draw a single tree, or else the importances (.png, .svg, .pdf)")
    parser.add_argument("--html", metavar="FILE", help="write the report as one page with plots")
    group = parser.add_argument_group("the model")
    group.add_argument(
        "--hidden", type=int, nargs="+", metavar="N", help="network: the units in each layer (default 64)"
    )
    for name, (convert, meaning) in _MODEL_OPTIONS.items():
        group.add_argument(f"--{name.replace('_', '-')}", type=convert, metavar="N", help=meaning)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port import report
    from port.tabular.fitting import train

    options.check_outputs(arguments, arguments.file)
    given = options.given(arguments, "kind", "refit", *keywords.KindOptions._fields, *options.TRAINING_OPTIONS)
    trained = train(arguments.file, arguments.target, **given)
    trained.model.save(arguments.out)
    document = report.training_report(trained, arguments.out)
    if arguments.plot:
        plot = report.plot_tree if trained.model.kind == "tree" else report.plot_importance
        plot(trained.model, arguments.plot)
    if arguments.html:
        report.write_page(document, arguments.html)
    options.print_result(arguments, trained, document)
    return 0
