"""Run an R script and its Python translation, compare their variables, fits, shown values, files and functions, and
show the first line that differs. This runs both files."""

import argparse

from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("r_file", metavar="R", help="an R script, an .Rmd or .qmd document, or a package's folder")
    parser.add_argument("py_file", metavar="PYTHON", help="a Python file, a Jupyter notebook, or a package's folder")
    parser.add_argument(
        "--map",
        type=_two_names,
        nargs="+",
        action="extend",
        metavar="R_NAME=PY_NAME",
        help="pair functions or variables whose names differ by more than dots, underscores and capitals",
    )
    parser.add_argument(
        "--skip", nargs="+", action="extend", metavar="NAME", help="R's names of results that need not be checked"
    )
    parser.add_argument(
        "--functions-only", action="store_true", help="check only the functions, as if nothing else ran"
    )
    parser.add_argument(
        "--rules", metavar="FILE.toml", help="the differences to accept, for each function, variable or file"
    )
    parser.add_argument("--sample", action="store_true", help="accept a sample where a function has over 10,000 calls")
    parser.add_argument("--encoding", metavar="NAME", help="of the R code and the text that it reads (default UTF-8)")
    parser.add_argument("--record", metavar="FILE", help="store R's calls, with their arguments and so your data")
    parser.add_argument("--against", metavar="FILE", help="check against stored calls, with no R")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="the time allowed to each of the two files")
    parser.add_argument(
        "--rtol", type=float, metavar="X", help="the relative tolerance (default 1e-9; none between whole numbers)"
    )
    parser.add_argument(
        "--atol", type=float, metavar="X", help="the absolute tolerance (default 1e-12, for rounding noise only)"
    )
    parser.add_argument("--html", metavar="FILE", help="write the report as one page")


def run(arguments: argparse.Namespace) -> int:
    from port.parity import verify

    files = options.given(arguments, "r_file", "py_file", "record", "against", "rules")
    options.check_outputs(arguments, *files.values())
    settings = options.given(arguments, "skip", "sample", "functions_only", "encoding", "timeout", "rtol", "atol")
    report = verify(**files, **settings, map=dict(arguments.map or ()))
    options.check_outputs(arguments, *report.used_files)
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
