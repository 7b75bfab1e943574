"""Train in R and in Python from the same seed, and compare them step by step. Uses live R where there is one, and
recorded runs of the course's original code where there is not."""

import argparse

from port._base.course_settings import SEED
from port.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, nargs="+", action="extend", metavar="N", help=f"one run for each (default {SEED})"
    )
    options.add_network_options(parser)
    parser.add_argument(
        "--accept-corrected", action="store_true", help="accept the course's gradients and the corrected ones alike"
    )
    for option, meaning in (
        ("--r-file", "your .R, .Rmd, .qmd or .ipynb files, a folder or a zip; this runs their functions"),
        ("--py-file", "your .py or .ipynb files, or a class's folder or zip; this runs their code"),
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
    parser.add_argument("--out", metavar="FILE", help="write a CSV with a row and a score for each student")
    parser.add_argument("--html", metavar="FILE", help="write the report as one page")
    parser.add_argument("--feedback", metavar="FOLDER", help="write a page for each student, on their work alone")
    # The table is read as R reads it, so the other commands' options for labels and dates have no place here.
    options.add_layout_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from port.parity.course import check

    files = options.given(arguments, "data", "record", "against")
    _check_outputs(arguments, *files.values())
    report = check(
        **files,
        **options.given(arguments, "r_file", "py_file", "seed", "target", "exact", "jobs", "timeout"),
        **options.given(arguments, "accept_corrected"),
        **options.given(arguments, *options.NETWORK_OPTIONS, "sep", "dec", "header", "encoding", "na"),
        measure_sensitivity=bool(arguments.html),
    )
    options.check_outputs(arguments, *report.used_files)
    if arguments.out or arguments.html or arguments.feedback:
        from port.report.marks import write_feedback, write_parity_csv
        from port.report.parity import write_parity_page

        writers = {
            write_parity_csv: arguments.out,
            write_parity_page: arguments.html,
            write_feedback: arguments.feedback,
        }
        for write, path in writers.items():
            if path:
                write(report, path)
    options.print_result(arguments, report, report)
    return 0 if report.passed else 1


def _check_outputs(arguments: argparse.Namespace, *inputs: str) -> None:
    """Find out before the work whether the outputs can be written, and that they replace nobody's work."""
    from port._base.files import expanded
    from port.parity.course.submissions import is_among_submissions, protect_submissions

    options.check_outputs(arguments, *inputs)
    for output in (arguments.out, arguments.html):
        protect_submissions(output, arguments.r_file, arguments.py_file)
    if arguments.feedback is None:
        return
    from port.report.marks import check_feedback_folder

    if is_among_submissions(arguments.feedback, arguments.r_file, arguments.py_file):
        raise ValueError(f"--feedback {arguments.feedback} lies among the submissions. Choose a folder outside them.")
    check_feedback_folder(arguments.feedback)
    for output in filter(None, (arguments.out, arguments.html)):
        if output != "-" and expanded(output).resolve().parent == expanded(arguments.feedback).resolve():
            raise ValueError(f"{output} shows the whole class, so it must not lie among the students' pages. Move it.")
