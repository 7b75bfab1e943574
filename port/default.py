"""The Default data, and the course's way of preparing a table for its network."""

import numpy as np
import pandas as pd

from port import r
from port._base.files import bundled
from port.course_checks import Matrix

TARGET = "default"
# The course picks these by position. The dummies of credit_history come after the numbers.
INPUTS = (
    "duration",
    "credit_amount",
    "installment_commitment",
    "residence_since",
    "age",
    "existing_credits",
    "credit_history",
)


def load_default() -> pd.DataFrame:
    """The course's table of 1,000 loans in 17 columns.

    Returns
    -------
    DataFrame
        Its column `default` is 1 for a bad loan.

    Examples
    --------
    >>> import port
    >>> int(port.load_default()["default"].sum())
    300
    """
    return r.read_csv(bundled("data", "Default.csv"))


def default_inputs() -> tuple[Matrix, Matrix]:
    """The matrices that the course trains on, `x_vars` and `y_var`.

    Returns
    -------
    x : ndarray of shape (11 features, 1000 examples)
    y : ndarray of shape (1, 1000)

    Examples
    --------
    >>> import port
    >>> x, y = port.default_inputs()
    >>> x.shape, y.shape
    ((11, 1000), (1, 1000))
    """
    table = load_default()
    return course_matrix(table[list(INPUTS)]), np.array([table[TARGET]], np.float64)


def course_matrix(inputs: pd.DataFrame) -> Matrix:
    """Dummies for the text columns, every column scaled, and then transposed to (features, examples)."""
    text = [name for name, dtype in inputs.dtypes.items() if dtype.kind == "O"]
    numbers = r.dummy_cols(inputs, select_columns=text, remove_selected_columns=True)
    return np.array(r.scale(numbers).to_numpy().T, order="C")
