"""Train in R and in Python from the same seed, and compare them step by step. Uses live R where there is one, and
recorded runs of the course's original code where there is not."""

import argparse

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, nargs="+", metavar="N", help="one run for each (default 42)")
    options.add_network_options(parser)
    parser.add_argument(
        "--r-file", metavar="FILE", help="your .R, .Rmd or .qmd file; this runs the code of its functions"
    )
    parser.add_argument("--py-file", metavar="FILE", help="your Python translation; this runs its code")
    parser.add_argument("--data", metavar="FILE", help="your table, in place of the Default data")
    parser.add_argument("--target", metavar="COLUMN", help="its column with two values")
    parser.add_argument("--exact", action="store_true", help="use R's own arithmetic, and require equal bits")
    parser.add_argument("--record", metavar="FILE", help="store R's runs")
    parser.add_argument("--against", metavar="FILE", help="check against stored runs, with their settings and no R")
    parser.add_argument("--jobs", type=int, metavar="N", help="seeds to run at once")
    parser.add_argument("--html", metavar="FILE", help="write the report as one page with plots")
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.parity import check

    files = options.given(arguments, "r_file", "py_file", "data", "record", "against")
    options.check_outputs(arguments, *files.values())
    report = check(
        **files,
        **options.given(arguments, "seed", "target", "exact", "jobs", *options.NETWORK_OPTIONS),
        **options.given(arguments, *options.READING_OPTIONS),
        measure_sensitivity=bool(arguments.html),
    )
    options.print_result(arguments, report, report)
    if arguments.html:
        from port.report.parity import write_parity_page

        write_parity_page(report, arguments.html)
    return 0 if report.passed else 1
