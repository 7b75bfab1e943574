"""R's model formulas, in stages: `syntax`, `terms`, `freezing`, `calls` on `vectors`, `frame`, and `design`."""

from port._base.lazy import lazy_names

__all__, __getattr__, __dir__ = lazy_names(__name__, frame=["model_matrix"])
