"""Pictures of computation graphs and of models."""

from ._graph import draw, render
from ._plots import decision_regions

__all__ = ["decision_regions", "draw", "render"]
