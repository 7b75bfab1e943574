"""Run an R script, capture the calls that it makes to its own functions, make the same calls to the functions of
the same names in a Python file, and show the first line that differs. This runs both files."""

import argparse

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("r_file", metavar="SCRIPT.R", help="an R script, or an .Rmd or .qmd document")
    parser.add_argument("py_file", metavar="TRANSLATION.py", help="a Python file or a Jupyter notebook")
    parser.add_argument(
        "--map",
        type=_two_names,
        nargs="+",
        action="extend",
        metavar="R_NAME=PY_NAME",
        help="pair functions whose names differ by more than dots and underscores",
    )
    parser.add_argument("--record", metavar="FILE", help="store R's calls, with their arguments and so your data")
    parser.add_argument("--against", metavar="FILE", help="check against stored calls, with no R")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the time allowed to each of the two files")
    parser.add_argument("--rtol", type=float, metavar="X", help="the relative tolerance (default 1e-9)")
    parser.add_argument("--atol", type=float, metavar="X", help="the absolute tolerance (default 1e-12)")
    parser.add_argument("--html", metavar="FILE", help="write the report as one page")


def run(arguments: argparse.Namespace) -> int:
    from port.parity import verify

    files = options.given(arguments, "r_file", "py_file", "record", "against")
    options.check_outputs(arguments, *files.values())
    report = verify(**files, **options.given(arguments, "timeout", "rtol", "atol"), map=dict(arguments.map or ()))
    if arguments.html:
        from port.report.verify import write_verify_page

        write_verify_page(report, arguments.html)
    options.print_result(arguments, report, report)
    return 0 if report.passed else 1


def _two_names(text: str) -> tuple[str, str]:
    r_name, _, py_name = (part.strip() for part in text.rpartition("="))
    if not r_name or not py_name:
        raise argparse.ArgumentTypeError(f"{text!r} is not two names. Put R's first, as in zScore=z_score")
    return r_name, py_name
