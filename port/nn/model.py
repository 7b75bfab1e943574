"""`Sequential`: a stack of layers that can be trained, used and saved, or made from the course's network."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from port._base import storage
from port._base.arguments import finite_array, one_of
from port._base.errors import explaining_memory, whole_number
from port._base.files import StrPath
from port.nn import description
from port.nn.examples import as_rows, examples_of, hold_out, require_same_rows, with_class_weights
from port.nn.layers import Dense, Input, Layer, Weighted, assign_weights, build_all, operations_of
from port.nn.losses import Loss, loss_of
from port.nn.operation import Array, Shape, run_forward
from port.nn.optimizers import Optimizer, State, optimizer_of
from port.nn.training import (
    METRICS,
    Augment,
    EarlyStopping,
    Examples,
    History,
    Objective,
    Trainer,
    chunks,
    notify_if_improving,
)

KIND = "network"
MAX_EPOCHS = 10_000_000
_DTYPES = {name: np.dtype(name) for name in ("float32", "float64")}


class Sequential:
    """A stack of layers, each feeding the next.

    A slice is a new model with copies of those layers and their weights: `Sequential([base[:-1], Dense(3)])`.

    Parameters
    ----------
    layers : list, optional
        Layers, or models whose layers are taken over. An `Input` may come first.
    seed : int, optional
        Fixes the starting weights, the shuffling, dropout and augmentation.
    dtype : {"float32", "float64"}, default "float32"
    name : str, default "sequential"

    Examples
    --------
    >>> from port import nn
    >>> model = nn.Sequential([nn.Dense(1)], seed=0)
    >>> model.compile(nn.SGD(0.1), "mse")
    >>> history = model.fit([0, 1], [1, 3], epochs=300)
    >>> model.predict([2]).round().tolist()
    [[5.0]]
    """

    def __init__(
        self,
        layers: Iterable["Input | Layer | Sequential"] = (),
        *,
        seed: int | None = None,
        dtype: Any = "float32",
        name: str = "sequential",
    ) -> None:
        self.dtype = one_of("dtype", getattr(dtype, "__name__", str(dtype)), _DTYPES)
        self.name = name
        self.seed = None if seed is None else whole_number("seed", seed, least=-(2**63))
        self.rng = np.random.default_rng(None if self.seed is None else self.seed % 2**64)
        self.layers: list[Layer] = []
        self.input_shape: Shape | None = None  # of one example
        self.input_names: list[str] | None = None  # if known, a DataFrame's columns are picked by these
        self.output_names: list[str] | None = None
        self.loss: Loss | None = None
        self.optimizer: Optimizer | None = None
        self.metrics: list[str] = []
        self.history = History()
        self._state: tuple[list[Weighted], State] | None = None  # the layers last trained, and their momentum
        for layer in layers:
            self.add(layer)

    @explaining_memory
    def add(self, layer: "Input | Layer | Sequential") -> None:
        """Put a layer, or another model's layers, at the end."""
        if isinstance(layer, Input):
            if self.layers:
                raise ValueError("Input comes after another layer. Make it the first.")
            self.input_shape = description.example_shape((None, *np.atleast_1d(layer.shape).tolist()), [])
            return
        if not isinstance(layer, Layer | Sequential):
            raise ValueError(f"{layer!r} is not a layer. Pass layers from port.nn, such as Dense(3).")
        before = list(self.layers)
        shape = self.input_shape if before or layer.input_shape is None else layer.input_shape
        if isinstance(layer, Sequential):
            self.input_names = self.input_names if before else layer.input_names
            # Layers are shared, as in Keras, unless that would round the other model's weights.
            self.layers += layer.layers if layer.dtype == self.dtype else copy.deepcopy(layer.layers)
        else:
            self.layers.append(layer)
        try:
            if shape is not None:
                self.build((None, *np.atleast_1d(shape).tolist()))
        except ValueError:
            self.layers = before
            raise

    def pop(self) -> Layer:
        """Remove the last layer, and return it."""
        return self.layers.pop()

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self.layers[index]
        part = Sequential(seed=self.seed, dtype=self.dtype, name=self.name)
        part.layers, start = copy.deepcopy(self.layers[index]), index.indices(len(self.layers))[0]
        if self.input_shape is not None:
            part.input_shape = self.layers[start - 1].output_shape if start else self.input_shape
            part.input_names = None if start else self.input_names
        if self.layers[index][-1:] == self.layers[-1:]:
            part.loss, part.optimizer, part.metrics = self.loss, copy.copy(self.optimizer), list(self.metrics)
        return part

    def __repr__(self) -> str:
        self._rebuild()
        return description.summary(self.name, self.layers, self.input_shape, self.input_names, self.output_names)

    @property
    def trainable(self) -> bool:
        return any(layer.trainable for layer in self.layers)

    @trainable.setter
    def trainable(self, value: bool) -> None:
        for layer in self.layers:
            layer.trainable = value

    def get_layer(self, name: str) -> Layer:
        """The layer with this name."""
        return one_of("The layer's name", name, {layer.name.lower(): layer for layer in self.layers if layer.name})

    def summary(self) -> None:
        """Print the layers, their output shapes and their numbers of weights."""
        print(self)

    @explaining_memory
    def build(self, input_shape: Sequence[int | None]) -> None:
        """Make the weights. `input_shape` is `(None, features)` as in Keras, or just one example's shape."""
        if not self.layers:
            raise ValueError("The model has no layers. Pass some to Sequential, such as [Dense(1)].")
        if len(set(self._weighted())) < len(self._weighted()):
            raise ValueError("The same layer object is in the model twice. Make a new one for each place.")
        sizes = description.example_shape(input_shape, self.layers)
        build_all(self.layers, sizes, self.rng, self.dtype)
        self.input_shape = sizes

    def get_weights(self) -> list[Array]:
        """Copies of the weights, in Keras' order and shapes."""
        self._rebuild()
        return [weights for layer in self.layers for weights in layer.get_weights()]

    def set_weights(self, weights: Sequence[Any]) -> None:
        """Replace the weights with a list of arrays such as `get_weights` gives."""
        self._rebuild()
        assign_weights(self._weighted(), weights)

    def count_params(self) -> int:
        """The number of weights, biases included."""
        return sum(weights.size for weights in self.get_weights())

    def compile(
        self, optimizer: Optimizer | str = "adam", loss: Loss | str | None = None, metrics: Sequence[str] | None = None
    ) -> None:
        """Choose how to train. This starts the optimizer afresh.

        Parameters
        ----------
        optimizer : "adam", "sgd", Adam or SGD, default "adam"
        loss : str or loss
            "mse", "binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy", or an object.
        metrics : list of str, optional
            Any of "accuracy", "mae" and "mse".
        """
        self.loss, self.optimizer, self._state = loss_of(loss), optimizer_of(optimizer), None
        names = [metrics] if isinstance(metrics, str) else metrics or ()
        self.metrics = [one_of("A metric", name, {known: known for known in METRICS}) for name in names]

    @explaining_memory
    def fit(
        self,
        x: Any,
        y: Any,
        *,
        epochs: int = 1,
        batch_size: int | None = 32,
        shuffle: bool = True,
        verbose: int = 1,
        validation_data: Sequence[Any] | None = None,
        validation_split: float = 0.0,
        callbacks: Sequence[EarlyStopping] | EarlyStopping | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        sample_weight: Any = None,
        augment: Augment | None = None,
    ) -> History:
        """Train, carrying on from the present weights.

        After Ctrl-C the model has the weights of its last finished epoch, or its best, and `history` is kept.

        Parameters
        ----------
        x : array or DataFrame of shape (examples, ...)
        y : array of shape (examples, ...)
        epochs : int, default 1
        batch_size : int, default 32
        shuffle : bool, default True
            Whether each epoch takes the examples in a new order.
        verbose : {0, 1, 2}, default 1
            Silence, a progress bar on long runs, or a line for each epoch.
        validation_data : (x, y) or (x, y, sample_weight), optional
            Examples that are scored after each epoch.
        validation_split : float, default 0.0
            The share of the examples to hold out for that instead, at random and stratified.
        callbacks : list of one EarlyStopping, optional
        class_weight : dict or "balanced", optional
            A weight for each class number.
        sample_weight : array of shape (examples,), optional
        augment : ImageAugmentation, AudioNoise or a function of (x, generator), optional
            Changes the examples afresh in each epoch.

        Returns
        -------
        History
        """
        epochs = whole_number("epochs", epochs, most=MAX_EPOCHS)
        callbacks = [callbacks] if isinstance(callbacks, EarlyStopping) else callbacks or ()
        if len(callbacks) > 1 or not all(isinstance(callback, EarlyStopping) for callback in callbacks):
            raise ValueError("callbacks takes one EarlyStopping. For anything else, call fit for one epoch at a time.")
        train, validation = self._examples(x, y, sample_weight), None
        objective = self._objective()
        self.input_names = self.input_names or description.column_names(x)
        if validation_data is not None:
            if not isinstance(validation_data, tuple | list) or len(validation_data) not in (2, 3):
                raise ValueError("validation_data must be (x, y), or (x, y, sample_weight).")
            validation = self._examples(*validation_data)
        elif validation_split:
            train, validation = map(train.take, hold_out(train, validation_split, objective.loss, self.rng))
        if class_weight is not None:
            # Validation is weighted alike, or early stopping would undo the weighting.
            outputs = self.layers[-1].output_shape[-1]
            train = with_class_weights(train, class_weight, objective.loss, outputs)
            if validation is not None:
                validation = with_class_weights(validation, class_weight, objective.loss, outputs)
        self.history = History()
        trainer = self.trainer(32 if batch_size is None else batch_size, shuffle, augment)
        stopped_early = trainer.run(
            train, validation, epochs, callbacks[0] if callbacks else None, self.history, verbose
        )
        if not stopped_early:
            notify_if_improving(self.history)
        return self.history

    def trainer(self, batch_size: int, shuffle: bool = True, augment: Augment | None = None) -> Trainer:
        """The machinery behind `fit`, for a built and compiled model, to be driven an epoch at a time."""
        objective = self._objective()
        if not objective.trainable or self.optimizer is None:
            raise ValueError(
                "The model has no trainable weights. Add a Dense layer, or set a layer's trainable to True."
            )
        if self._state is None or self._state[0] != objective.trainable:
            count = sum(weights.size for layer in objective.trainable for weights in layer.weights)
            self._state = objective.trainable, State(np.zeros((2, count), self.dtype))
        size = whole_number("batch_size", batch_size)
        return Trainer(objective, self.optimizer, self._state[1], self.rng, size, shuffle, augment)

    @explaining_memory
    def predict(self, x: Any, batch_size: int | None = None, verbose: int = 0) -> Array:
        """The last layer's output for each example.

        Parameters
        ----------
        x : array or DataFrame of shape (examples, ...)
        batch_size, verbose
            Accepted as in Keras, with no effect.

        Returns
        -------
        ndarray of shape (examples, outputs)
        """
        rows = as_rows("x", x)
        self._require_shape(self._inputs(rows, slice(0)).shape)
        operations = operations_of(self.layers)
        outputs = np.empty((len(rows), *self.layers[-1].output_shape), self.dtype)
        with np.errstate(all="ignore"):
            for chunk in chunks(len(rows), self.layers, rows.shape[1:]):
                outputs[chunk] = run_forward(operations, self._inputs(rows, chunk), None)[0]
        return outputs

    def predict_classes(self, x: Any) -> Array:
        """The arg-max class of each row; with one output, 1 where that is more likely than not."""
        return (self.loss or Loss()).classes(self.predict(x))

    @explaining_memory
    def evaluate(
        self, x: Any, y: Any, *, sample_weight: Any = None, batch_size: int | None = None, verbose: int = 0
    ) -> float | list[float]:
        """Score the model on some examples.

        Parameters
        ----------
        x : array or DataFrame of shape (examples, ...)
        y : array of shape (examples, ...)
        sample_weight : array of shape (examples,), optional
        batch_size, verbose
            Accepted as in Keras, with no effect.

        Returns
        -------
        float or list of float
            The loss, penalties included; with metrics, a list of the loss and each of them.
        """
        examples = self._examples(x, y, sample_weight)
        with np.errstate(all="ignore"):
            scores = self._objective().scores(examples)
        return list(scores.values()) if self.metrics else scores["loss"]

    def save(self, path: StrPath) -> None:
        """Write the model for `port.load`. The optimizer's settings are kept, and its momentum is not."""
        storage.write(path, KIND, self)

    def to_content(self) -> storage.Content:
        if self.input_shape is None:
            raise ValueError("The model has no weights yet. Call fit or build before saving it.")
        self._rebuild()
        plain = {
            key: getattr(self, key) for key in ("name", "seed", "input_shape", "input_names", "output_names", "metrics")
        }
        described = {
            key: description.describe(getattr(self, key)) for key in ("layers", "loss", "optimizer", "history")
        }
        return plain | described | {"dtype": self.dtype.name, "weights": [layer.weights for layer in self._weighted()]}

    @classmethod
    def from_content(cls, content: storage.Content) -> "Sequential":
        model = cls(seed=content["seed"], dtype=content["dtype"], name=content["name"])
        model.layers, model.history = description.revive(content["layers"]), description.revive(content["history"])
        for layer, weights in zip(model._weighted(), content["weights"], strict=True):
            layer.weights = [weights[0], *weights[1:]]
        model.build((None, *content["input_shape"]))
        model.input_names, model.output_names = content["input_names"], content["output_names"]
        if content["loss"]:
            model.compile(
                description.revive(content["optimizer"]), description.revive(content["loss"]), content["metrics"]
            )
        return model

    def _weighted(self) -> list[Weighted]:
        return [inner for layer in self.layers for inner in layer.with_weights()]

    def _objective(self) -> Objective:
        if self.loss is None:
            raise ValueError("The model has no loss yet. Call compile(loss=..., optimizer=...) first.")
        return Objective(self.layers, self.loss, self.metrics)

    def _rebuild(self) -> None:
        """`layers` may have been changed by hand, or by another model that shares them."""
        if self.input_shape is not None and self.layers:
            self.build((None, *self.input_shape))

    def _require_shape(self, shape: Shape) -> None:
        """Check x's shape against the model, which is built for it if it is new."""
        if self.input_shape not in (None, shape[1:]):
            raise ValueError(
                f"x has examples of shape {shape[1:]}, but the model takes {self.input_shape}. "
                "Pass one example in each row; a single example is x[None]."
            )
        self.build((None, *shape[1:]))

    def _inputs(self, rows: Any, part: slice) -> Array:
        if not hasattr(rows, "columns"):
            return finite_array("x", rows[part], self.dtype, part.start or 0)
        named = description.columns_by_name(rows.iloc[part], self.input_names) if self.input_names else rows.iloc[part]
        return finite_array("x", named, self.dtype, part.start or 0)

    def inputs(self, x: Any) -> Array:
        """All of x as the array that the first layer takes."""
        array = self._inputs(as_rows("x", x), slice(None))
        self._require_shape(array.shape)
        return array

    def _examples(self, x: Any, y: Any, sample_weight: Any = None) -> Examples:
        rows = as_rows("x", x)
        require_same_rows(rows, y)  # before a new model is built for the wrong shape
        return examples_of(self.inputs(rows), y, sample_weight, self._objective().loss, self.layers[-1].output_shape)


def from_course(trained_model: Mapping[str, Any], *, seed: int | None = None) -> Sequential:
    """Turn a model of the course into a general network, to carry on from.

    It takes examples in rows, so `predict(x.T)` is `predict_nn(x, trained_model).T`.

    Parameters
    ----------
    trained_model : dict
        What `train_nn` returns, or what `read_rds` gives for a model that the course's R saved.
    seed : int, optional
        The seed for any further training.

    Returns
    -------
    Sequential
        Compiled with the course's loss.

    Examples
    --------
    >>> import numpy as np
    >>> import port
    >>> x, y = port.default_inputs()
    >>> model = port.train_nn(x, y, 10, 3, 0.9, seed=1, verbose=False)
    >>> bool(np.allclose(port.nn.from_course(model).predict(x.T), port.predict_nn(x, model).T))
    True
    """
    if not isinstance(trained_model, Mapping) or "updated_params" not in trained_model:
        raise ValueError("from_course takes what train_nn or read_rds returns: a dictionary with updated_params.")
    w1, b1, w2, b2 = (np.asarray(trained_model["updated_params"][key]) for key in ("w1", "b1", "w2", "b2"))
    model = Sequential([Dense(len(w1), "sigmoid"), Dense(len(w2), "sigmoid")], seed=seed, dtype="float64")
    model.build((None, w1.shape[1]))
    model.set_weights([w1.T, b1.ravel(), w2.T, b2.ravel()])
    model.compile(loss="binary_crossentropy")
    return model
