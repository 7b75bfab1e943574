"""Write a CSV row for each row of a table: `prediction`, and `probability_<class>` for each class."""

import argparse
import sys
from contextlib import nullcontext

from port.cli import options
from port.tabular.keywords import ReadingOptions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_model_options(parser)
    parser.add_argument("file", metavar="FILE", help="a CSV file with the model's input columns, in any order")
    parser.add_argument("--out", metavar="FILE", help="default: standard output")
    parser.add_argument("--id", metavar="COLUMN", help="a column to copy into the output")
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port._base.files import write_whole
    from port.tabular.output_table import predictions, write_csv, write_json

    options.check_outputs(arguments, arguments.model, arguments.file, arguments.pre_process)
    model = options.load_table_model(arguments).with_options(options.model_options(arguments))
    reading = ReadingOptions._make(getattr(arguments, name) for name in ReadingOptions._fields)
    frame = predictions(model, arguments.file, arguments.id, reading)
    with nullcontext(sys.stdout.buffer) if arguments.out is None else write_whole(arguments.out) as file:
        (write_json if arguments.json else write_csv)(frame, file)
    return 0
