"""`tinygrad-ffn demo`: XOR, which a network learns and a linear model cannot."""

from pathlib import Path
from typing import Annotated

import typer

from tinygrad_ffn import Feedforward, Network, sgd, xor

from ._terminal import plain

_HIDDEN = 8  # two units are enough for XOR, but SGD often misses their weights; with eight it finds some
_STEPS = 2000


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the pictures.")] = Path("demo-output"),
    seed: Annotated[int, typer.Option(help="Seeds the starting weights and the order of the examples.")] = 0,
) -> None:
    """Train a linear model and a network on XOR, and draw what they learned."""
    if out.exists() and not out.is_dir():
        raise ValueError(f"--out must be a folder, but {out} is a file")
    out.mkdir(parents=True, exist_ok=True)
    print(f"Training on XOR: {_STEPS} SGD updates each for a linear model and a network of {_HIDDEN} tanh units.\n")
    models = {"linear": _trained([], seed), "network": _trained([_HIDDEN], seed), "hand-built": xor.hand_built()}
    _print_probabilities(models)
    _write_pictures(models, out)


def _trained(hidden: list[int], seed: int) -> Feedforward:
    model = Feedforward(Network(2, hidden, "tanh", seed), xor.LABELS, seed)
    sgd(model, xor.EXAMPLES, _STEPS, learning_rate=0.1, seed=seed)
    return model


def _print_probabilities(models: dict[str, Feedforward]) -> None:
    columns = [[model.probabilities(x)[y] for x, y in xor.EXAMPLES] for model in models.values()]
    print("p(y | x), the probability of the right label. Above 0.5 is right.\n")
    print(f"{'x':<8}{'y':>2}" + "".join(f"{name:>12}" for name in models))
    for (x, y), *row in zip(xor.EXAMPLES, *columns):
        print(f"{x!s:<8}{y:+d}" + "".join(f"{p:12.3f}" for p in row))
    print(f"{'right':<10}" + "".join(f"{sum(p > 0.5 for p in column):7d} of 4" for column in columns))


def _write_pictures(models: dict[str, Feedforward], out: Path) -> None:
    import viz

    loss = models["hand-built"].loss((1, 0), +1)
    loss.backward()
    viz.render(loss, out / "loss.svg")
    viz.decision_regions(models, xor.EXAMPLES).savefig(out / "regions.png")
    print(plain(f"\nWrote {out / 'loss.svg'}: the graph of the hand-built network's loss"))
    print(plain(f"Wrote {out / 'regions.png'}: the decision regions"))
