"""scikit-learn estimators over `Sequential`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from port._base.errors import listing, require
from port.nn.activations import probabilities
from port.nn.examples import class_weights, sample_weights
from port.nn.layers import L2, Dense, Dropout, Layer
from port.nn.losses import BinaryCrossentropy, Loss, MeanSquaredError, SparseCategoricalCrossentropy
from port.nn.model import Sequential
from port.nn.operation import Array
from port.nn.optimizers import Adam
from port.nn.training import EarlyStopping

if not TYPE_CHECKING:
    require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

_FLOATS = [np.float64, np.float32]  # as in scikit-learn's own estimators, float32 data stay float32


class _Net(BaseEstimator):
    def __init__(
        self,
        hidden: Sequence[int] = (64,),
        *,
        activation: str = "relu",
        l2: float = 1e-4,
        dropout: float = 0.0,
        learning_rate: float = 0.003,
        epochs: int = 200,
        batch_size: int = 32,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 10,
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.l2 = l2
        self.dropout = dropout
        self.learning_rate = learning_rate
        self.epochs = epochs
        self.batch_size = batch_size
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.class_weight = class_weight
        self.random_state = random_state

    def _train(self, x: Array, y: Array, weights: Array, outputs: int, loss: Loss) -> Self:
        layers: list[Layer] = []
        for units in np.atleast_1d(self.hidden).tolist():
            layers.append(Dense(units, self.activation, kernel_regularizer=L2(self.l2)))
            if self.dropout:
                layers.append(Dropout(self.dropout))
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.model_ = Sequential([*layers, Dense(outputs, kernel_regularizer=L2(self.l2))], seed=seed, dtype=x.dtype)
        self.model_.compile(Adam(self.learning_rate), loss)
        self.history_ = self.model_.fit(
            x,
            y,
            epochs=self.epochs,
            batch_size=self.batch_size,
            verbose=0,
            sample_weight=None if (weights == 1).all() else weights / weights.mean(),
            validation_split=self.validation_fraction if self.early_stopping else 0,
            callbacks=[EarlyStopping(patience=self.patience)] if self.early_stopping else [],
        ).history
        return self

    def _outputs(self, x: Any) -> Array:
        check_is_fitted(self)
        return self.model_.predict(validate_data(self, x, reset=False, dtype=_FLOATS))


def _weights(sample_weight: Any, rows: int) -> Array:
    return np.ones(rows) if sample_weight is None else sample_weights(sample_weight, rows, np.float64)


class NetClassifier(ClassifierMixin, _Net):
    """A dense network for any labels, as a scikit-learn classifier.

    Parameters
    ----------
    hidden : sequence of int, default (64,)
        The units in each hidden layer.
    activation : str, default "relu"
    l2 : float, default 1e-4
        The ridge penalty on every layer.
    dropout : float, default 0.0
        The dropout rate after each hidden layer.
    learning_rate : float, default 0.003
        Adam's.
    epochs, batch_size : int, default 200 and 32
    early_stopping : bool, default False
        Whether to hold out `validation_fraction` of the rows, and stop after `patience` epochs with no gain on them.
    validation_fraction : float, default 0.1
    patience : int, default 10
    class_weight : dict or "balanced", optional
        A weight for each label.
    random_state : int, optional

    Attributes
    ----------
    model_ : Sequential
    history_ : dict of lists
        The loss in each epoch.

    Examples
    --------
    >>> from port import nn
    >>> nn.NetClassifier(random_state=0).fit([[-1], [1]], ["no", "yes"]).predict([[2]]).tolist()
    ['yes']
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError(f"y has only one class, {self.classes_[0]!r}. Pass examples of at least two.")
        weights, by_class = _weights(sample_weight, len(x)), self.class_weight
        if isinstance(by_class, dict):
            if unknown := by_class.keys() - set(self.classes_):
                raise ValueError(
                    f"class_weight names {listing(unknown)}, but the classes are {listing(self.classes_)}."
                )
            by_class = {code: by_class.get(label, 1) for code, label in enumerate(self.classes_)}
        if by_class is not None:
            weights = weights * class_weights(codes, by_class)
        if len(self.classes_) == 2:
            return self._train(x, codes, weights, 1, BinaryCrossentropy(from_logits=True))
        return self._train(x, codes, weights, len(self.classes_), SparseCategoricalCrossentropy(from_logits=True))

    def predict_proba(self, X: Any) -> Array:
        return probabilities(self._outputs(X))

    def predict(self, X: Any) -> Array:
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]


class NetRegressor(RegressorMixin, _Net):
    """A dense network for a number, as a scikit-learn regressor. It scales the target for training.

    Parameters
    ----------
    hidden : sequence of int, default (64,)
        The units in each hidden layer.
    activation : str, default "relu"
    l2 : float, default 1e-4
        The ridge penalty on every layer.
    dropout : float, default 0.0
        The dropout rate after each hidden layer.
    learning_rate : float, default 0.003
        Adam's.
    epochs, batch_size : int, default 200 and 32
    early_stopping : bool, default False
        Whether to hold out `validation_fraction` of the rows, and stop after `patience` epochs with no gain on them.
    validation_fraction : float, default 0.1
    patience : int, default 10
    class_weight : dict or "balanced", optional
        Plays no part in regression.
    random_state : int, optional

    Attributes
    ----------
    model_ : Sequential
    history_ : dict of lists
        The loss in each epoch.

    Examples
    --------
    >>> from port import nn
    >>> nn.NetRegressor(random_state=0).fit([[-1], [1]], [10, 30]).predict([[1]]).round().tolist()
    [30.0]
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        x, y = validate_data(self, X, y, dtype=_FLOATS, y_numeric=True)
        weights = _weights(sample_weight, len(x))
        self.centre_ = float(np.average(y, weights=weights))
        self.spread_ = float(np.sqrt(np.average((y - self.centre_) ** 2, weights=weights))) or 1.0
        return self._train(x, (y - self.centre_) / self.spread_, weights, 1, MeanSquaredError())

    def predict(self, X: Any) -> Array:
        return self._outputs(X)[:, 0].astype(np.float64) * self.spread_ + self.centre_
