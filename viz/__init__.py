"""Pictures of computation graphs and of models."""

from typing import TYPE_CHECKING

from ._graph import draw, render

if TYPE_CHECKING:
    from ._plots import decision_regions, loss_curve
else:

    def __getattr__(name):
        """The plots load on first use: matplotlib takes longer to import than a graph takes to draw."""
        if name not in __all__:
            raise AttributeError(f"module 'viz' has no attribute {name!r}")
        from . import _plots

        return getattr(_plots, name)


__all__ = ["decision_regions", "draw", "loss_curve", "render"]
