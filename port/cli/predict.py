"""Write a CSV row for each row of a table: `prediction`, and `probability_<class>` for each class."""

import argparse
import sys
from contextlib import nullcontext

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from train or compare")
    parser.add_argument("file", metavar="FILE", help="a CSV file with the model's input columns, in any order")
    parser.add_argument("--out", metavar="FILE", help="default: standard output")
    parser.add_argument("--id", metavar="COLUMN", help="a column to copy into the output")
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.files import write_whole
    from port.tabular.output_table import predictions, write_csv

    options.check_outputs(arguments, arguments.model, arguments.file)
    model = options.load_table_model(arguments.model)
    frame = predictions(model, arguments.file, arguments.id, **options.given(arguments, *options.READING_OPTIONS))
    with write_whole(arguments.out) if arguments.out else nullcontext(sys.stdout.buffer) as file:
        if arguments.json:
            file.write(frame.to_json(orient="records", double_precision=15).encode() + b"\n")
        else:
            write_csv(frame, file)
    return 0
