"""The course's cost curve beside its corrected ones."""

from typing import Any

from port.course import train_nn
from port.files import StrPath
from port.report.document import Plot
from port.report.figures import check_picture, save, thinned

_VARIANTS = {
    "as written": {},
    "corrected bias": {"corrected_bias": True},
    "corrected derivative": {"corrected_derivative": True},
    "both corrected": {"corrected_derivative": True, "corrected_bias": True},
}


def plot_corrections(x: Any, y: Any, path: StrPath, *, seed: int = 42, **settings: Any) -> None:
    """Train on x (features, examples) with and without each correction. `settings` are those of `train_nn`."""
    check_picture(path)
    curves = {
        name: train_nn(x, y, seed=seed, verbose=False, **settings, **flags)["cost_hist"]
        for name, flags in _VARIANTS.items()
    }

    def draw(axes: Any) -> None:
        for name, costs in curves.items():
            shown = thinned(len(costs), 2000)
            axes.plot(shown + 1, costs[shown], label=name)
        axes.set(xlabel="iteration", ylabel="cost on the training rows", title=f"The course's network, seed {seed}")
        axes.legend()

    save(Plot("Cost curves", draw, (7, 4.2)), path)
