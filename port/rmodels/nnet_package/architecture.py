"""The shape of a network of R's nnet package, and where each weight stands in its `wts`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from port.nn.model import Sequential

# The output units of each kind of fit. Linear and logistic ones are fitted by least squares.
OUTPUT_ACTIVATIONS = {"linear": "linear", "logistic": "nnet_sigmoid", "entropy": "nnet_sigmoid", "softmax": "softmax"}


@dataclass(frozen=True)
class Architecture:
    """`wts` lists each hidden unit's bias and inputs, then each output's bias, hidden units and, with skip, inputs."""

    inputs: int
    hidden: int
    outputs: int
    skip: bool
    fitting: str  # a key of OUTPUT_ACTIVATIONS

    @property
    def output_sources(self) -> int:
        """The number of weights into one output unit."""
        return 1 + self.hidden + (self.inputs if self.skip else 0)

    @property
    def weight_count(self) -> int:
        return self.hidden * (1 + self.inputs) + self.outputs * self.output_sources

    def layers(self, wts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of `wts` (..., weights) with a row for each hidden unit, and with a row for each output unit."""
        into_hidden, stack = self.hidden * (1 + self.inputs), wts.shape[:-1]
        return (
            wts[..., :into_hidden].reshape((*stack, self.hidden, 1 + self.inputs)),
            wts[..., into_hidden:].reshape((*stack, self.outputs, self.output_sources)),
        )

    def weight_names(self) -> list[str]:
        """R's name for each weight, such as `i2->h1`."""
        inputs = [f"i{unit + 1}" for unit in range(self.inputs)]
        hidden = [f"h{unit + 1}" for unit in range(self.hidden)]
        outputs = [f"o{unit + 1}" for unit in range(self.outputs)] if self.outputs > 1 else ["o"]
        output_sources = ["b", *hidden, *inputs][: self.output_sources]
        names = [f"{source}->{unit}" for unit in hidden for source in ["b", *inputs]]
        return names + [f"{source}->{unit}" for unit in outputs for source in output_sources]

    def network(self, wts: np.ndarray) -> "Sequential":
        """The same network in the layers of `port.nn`."""
        from port.nn.layers import Activation, Dense, Layer, Skip
        from port.nn.model import Sequential

        into_hidden, into_outputs = self.layers(wts)
        activation = OUTPUT_ACTIVATIONS[self.fitting]
        output_biases, from_hidden, from_inputs = np.split(into_outputs.T, [1, 1 + self.hidden])
        hidden_layer = [into_hidden[:, 1:].T, into_hidden[:, 0]]
        layers: list[Layer]
        if not self.hidden:
            layers = [Dense(self.outputs, activation)]
            weights = [from_inputs, output_biases[0]]
        elif self.skip:
            layers = [Skip([Dense(self.hidden, "nnet_sigmoid"), Dense(self.outputs)]), Activation(activation)]
            weights = [*hidden_layer, from_hidden, output_biases[0], from_inputs]
        else:
            layers = [Dense(self.hidden, "nnet_sigmoid"), Dense(self.outputs, activation)]
            weights = [*hidden_layer, from_hidden, output_biases[0]]
        network = Sequential(layers, dtype="float64", name="nnet")
        network.build((None, self.inputs))
        network.set_weights(weights)
        return network
