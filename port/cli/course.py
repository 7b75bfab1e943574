"""Run the chapter's example: prepare the Default data, train the network, and print caret's confusion matrix."""

import argparse
import contextlib
import sys
from typing import Any

from port._base.course_settings import HIDDEN_NEURONS, ITERS, LEARNING_RATE, SEED
from port.cli import options

_COURSE_SETTINGS: dict[str, Any] = {"iters": ITERS, "hidden_neurons": HIDDEN_NEURONS, "learning_rate": LEARNING_RATE}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=SEED, metavar="N", help=f"as in R's set.seed (default {SEED})")
    options.add_network_options(parser)
    parser.add_argument(
        "--as-in-course",
        action="store_true",
        help="print exactly what the chapter's script prints, with its swapped confusion matrix",
    )
    parser.add_argument(
        "--plot", metavar="FILE", help="draw the cost curves as written and as corrected (.png, .svg, .pdf)"
    )


def run(arguments: argparse.Namespace) -> int:
    import port

    options.check_outputs(arguments)
    x, y = port.default_inputs()
    settings = _COURSE_SETTINGS | options.given(arguments, "seed", *options.NETWORK_OPTIONS)
    # The cost lines are part of what the chapter's script prints. Otherwise they are progress.
    with contextlib.redirect_stdout(sys.stdout if arguments.as_in_course and not arguments.json else sys.stderr):
        model = port.train_nn(x, y, **settings)
    classes = port.predict_nn(x, model).round()
    if arguments.as_in_course:
        matrix = port.r.confusion_matrix(predicted=y, truth=classes)
    else:
        matrix = port.r.confusion_matrix(predicted=classes, truth=y, positive=1)

    if arguments.json:
        statistics = {
            "table": matrix.table.to_numpy(),
            "overall": dict(matrix.overall),
            "by_class": dict(matrix.by_class),
        }
        scored = {"scored_on": "training rows", "positive": int(matrix.positive)}
        options.print_json({"settings": settings, "cost": model["cost_hist"][-1], **scored, **statistics})
    elif arguments.as_in_course:
        print(matrix)
    else:
        print(f"Cost after {settings['iters']:,} iterations from seed {arguments.seed}: {model['cost_hist'][-1]:.7g}")
        print("Scored on the training rows, which flatters the model. The positive class, 1, is a default.\n")
        print(matrix)

    if arguments.plot:
        from port.report.cost_curves import plot_variants

        trained = {(arguments.corrected_derivative, arguments.corrected_bias): model["cost_hist"]}
        plot_variants(x, y, arguments.plot, {name: settings[name] for name in ("seed", *_COURSE_SETTINGS)}, trained)
    return 0
