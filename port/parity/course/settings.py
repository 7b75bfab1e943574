"""The settings of one run of the check."""

from dataclasses import dataclass

from port._base import course_settings


@dataclass(frozen=True)
class Settings:
    """What both sides train with. The defaults are the course's."""

    seed: int = course_settings.SEED
    iters: int = course_settings.ITERS
    hidden_neurons: int = course_settings.HIDDEN_NEURONS
    learning_rate: float = course_settings.LEARNING_RATE
    corrected_derivative: bool = False
    corrected_bias: bool = False
    exact: bool = False

    @property
    def corrections(self) -> dict[str, bool]:
        return {"corrected_derivative": self.corrected_derivative, "corrected_bias": self.corrected_bias}

    @property
    def flags(self) -> str:
        """The corrections that are on, as they are typed on the command line."""
        return " ".join("--" + name.replace("_", "-") for name, on in self.corrections.items() if on)

    def __str__(self) -> str:
        parts = [
            f"seed {self.seed}",
            f"{self.iters:,} iterations, {self.hidden_neurons} hidden neurons, learning rate {self.learning_rate:g}",
        ]
        if self.flags:
            parts.append(self.flags)
        if self.exact:
            parts.append("--exact")
        return ", ".join(parts)
