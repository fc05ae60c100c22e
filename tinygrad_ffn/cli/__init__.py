"""The `tinygrad-ffn` command. Each module `_NAME_command.py` holds one command, the function NAME.

A command imports what is heavy inside its function, so that `--help` answers at once.
"""

import io
import sys
from typing import Annotated

import typer

from tinygrad_ffn import __version__

from ._check_command import check
from ._demo_command import demo
from ._draw_command import ExpressionFirst, draw
from ._predict_command import predict
from ._terminal import fail
from ._train_command import train

__all__ = ["main"]

_app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_app.command()(demo)
_app.command(cls=ExpressionFirst)(draw)
_app.command()(check)
_app.command()(train)
_app.command()(predict)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"tinygrad-ffn {__version__}")
        raise typer.Exit


@_app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Learn, draw and test backpropagation."""


def main() -> None:
    """Run the command line. Bad input, which the library reports as ValueError or OSError, ends with status 2."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has γ
    try:
        _app(prog_name="tinygrad-ffn")
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except ValueError as error:
        fail(str(error))
