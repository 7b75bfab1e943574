"""Train several kinds of model on 60% of a table, choose one on 20%, and test it on the last 20%."""

import argparse

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_training_options(parser)
    parser.add_argument("--candidates", nargs="+", metavar="NAME", help="only these, such as: linear network forest")
    parser.add_argument("--folds", type=int, metavar="K", help="cross-validate, which suits a small table")
    parser.add_argument("--jobs", type=int, metavar="N", help="models to train at once")
    parser.add_argument("--no-curves", action="store_false", dest="curves", help="leave out the learning curves")
    options.add_judging_options(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.evaluation.selection import compare
    from port.report.document import write_page
    from port.report.evaluation import comparison_report

    options.check_outputs(arguments, arguments.file)
    names = ("candidates", "folds", "jobs", "curves", "group", "baseline", "threshold", *options.TRAINING_OPTIONS)
    comparison = compare(arguments.file, arguments.target, **options.given(arguments, *names))
    report = comparison_report(comparison)
    if arguments.out:
        comparison.model.save(arguments.out)
    if arguments.html:
        write_page(report, arguments.html)
    options.print_result(arguments, comparison, report)
    return 0
