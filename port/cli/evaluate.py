"""Judge a saved model on a table that has the right answers."""

import argparse

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from train or compare")
    parser.add_argument("file", metavar="FILE", help="a CSV file with the model's inputs and target")
    options.add_judging_options(parser)
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.evaluation.assessment import evaluate, with_threshold
    from port.report.evaluation import evaluation_report
    from port.report.page import write_page

    options.check_outputs(arguments, arguments.model, arguments.file)
    model = options.load_table_model(arguments.model)
    table = model.open(
        arguments.file, filter(None, [arguments.group]), **options.given(arguments, *options.READING_OPTIONS)
    )
    if arguments.threshold:
        model = with_threshold(model, table, arguments.threshold)
    evaluation = evaluate(model, table, arguments.group, baseline=arguments.baseline)
    report = evaluation_report(evaluation)
    if arguments.out:
        model.save(arguments.out)
    if arguments.html:
        write_page(report, arguments.html)
    options.print_result(arguments, evaluation, report)
    return 0
