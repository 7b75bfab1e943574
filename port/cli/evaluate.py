"""Judge a saved model on a table that has the right answers."""

import argparse

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_options(parser)
    parser.add_argument("file", metavar="FILE", help="a CSV file with the model's inputs and target")
    parser.add_argument("--target", metavar="COLUMN", help="the right answers, if the model does not know their name")
    options.add_judging_options(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.evaluation.assessment import evaluate
    from port.report.document import write_page
    from port.report.evaluation import evaluation_report

    options.check_outputs(arguments, arguments.model, arguments.file, arguments.pre_process)
    given = options.given(arguments, "group", "baseline", "threshold", "target", *options.READING_OPTIONS)
    model = options.load_table_model(arguments)
    evaluation = evaluate(model, arguments.file, **given, **options.model_options(arguments))
    report = evaluation_report(evaluation)
    if arguments.out:
        evaluation.model.save(arguments.out)
    if arguments.html:
        write_page(report, arguments.html)
    options.print_result(arguments, evaluation, report)
    return 0
