"""From a table to a model that can be trusted and kept."""

from typing import TYPE_CHECKING

from port._base.lazy import lazy_names

if TYPE_CHECKING:
    from port.tabular.fitting import fit as fit
    from port.tabular.fitting import train as train
    from port.tabular.model import TableModel as TableModel

__all__, __getattr__, __dir__ = lazy_names(__name__, fitting=["fit", "train"], model=["TableModel"])
