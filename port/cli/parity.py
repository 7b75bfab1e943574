"""Train in R and in Python from the same seed, and compare them step by step. Uses live R where there is one, and
recorded runs of the course's original code where there is not."""

import argparse

from port._base.course_settings import SEED
from port._base.errors import holding_notices
from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, nargs="+", action="extend", metavar="N", help=f"one run for each (default {SEED})"
    )
    options.add_network_options(parser)
    for option, meaning in (
        ("--r-file", "your .R, .Rmd, .qmd or .ipynb files, or a folder; this runs the code of their functions"),
        ("--py-file", "your Python translations (.py or .ipynb), or a folder; this runs their code"),
    ):
        parser.add_argument(option, nargs="+", action="extend", metavar="FILE", help=meaning)
    parser.add_argument("--data", metavar="FILE", help="your table, in place of the Default data")
    parser.add_argument("--target", metavar="COLUMN", help="its column with two values")
    parser.add_argument("--exact", action="store_true", help="use R's own arithmetic, and require equal bits")
    parser.add_argument("--record", metavar="FILE", help="store R's runs")
    parser.add_argument("--against", metavar="FILE", help="check against stored runs, with their settings and no R")
    parser.add_argument("--jobs", type=int, metavar="N", help="files, or else seeds, to check at once")
    parser.add_argument(
        "--timeout", type=float, metavar="SECONDS", help="for each file (default: none for one, 60 or more for several)"
    )
    parser.add_argument(
        "--out", metavar="FILE", help="write a CSV with a row for each file and a column for each function"
    )
    parser.add_argument("--html", metavar="FILE", help="write the report as one page with plots")
    # The table is read as R reads it, so the other commands' options for labels and dates have no place here.
    options.add_layout_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.parity.course import check
    from port.parity.course.submissions import list_files

    with holding_notices():  # check lists the files again, and gives the notices then
        code = [path for files in list_files(arguments.r_file, arguments.py_file) for path in files.paths]
    files = options.given(arguments, "data", "record", "against")
    options.check_outputs(arguments, *files.values(), *map(str, filter(None, code)))
    report = check(
        **files,
        **options.given(arguments, "r_file", "py_file", "seed", "target", "exact", "jobs", "timeout"),
        **options.given(arguments, *options.NETWORK_OPTIONS, "sep", "dec", "header", "encoding", "na"),
        measure_sensitivity=bool(arguments.html),
    )
    options.check_outputs(arguments, *report.used_files)
    if arguments.out or arguments.html:
        from port.report.parity import write_parity_csv, write_parity_page

        for write, path in ((write_parity_csv, arguments.out), (write_parity_page, arguments.html)):
            if path:
                write(report, path)
    options.print_result(arguments, report, report)
    return 0 if report.passed else 1
