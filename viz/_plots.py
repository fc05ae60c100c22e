"""Plots of models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from tinygrad_ffn import Feedforward


def decision_regions(models: Mapping[str, Feedforward], examples: Sequence[tuple[Any, Any]]) -> Figure:
    """The probability of the last label over the plane around the unit square, a panel for each model."""
    figure = Figure(figsize=(4 * len(models), 4), layout="constrained")
    ticks = [i / 15 - 0.5 for i in range(31)]
    for axes, (name, model) in zip(figure.subplots(1, len(models), squeeze=False)[0], models.items()):
        p = [[model.probabilities((a, b))[model.labels[-1]] for a in ticks] for b in ticks]
        axes.contourf(ticks, ticks, p, cmap="PuOr", vmin=0, vmax=1)
        for x, y in examples:
            axes.annotate(str(y), x, ha="center", va="center", bbox={"boxstyle": "circle", "color": "white"})
        axes.set_title(name)
    return figure


def loss_curve(losses: Sequence[float]) -> Figure:
    """The loss against the step. One example's loss is noisy, so a long run is shown as means over windows."""
    values = np.asarray(losses, dtype=float)
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": "step", "ylabel": "loss"})
    windows = np.array_split(values, min(len(values), 200))
    axes.plot(np.cumsum([len(w) for w in windows]), [w.mean() for w in windows])
    return figure
