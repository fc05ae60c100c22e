"""`python -m tinygrad_ffn` is the `tinygrad-ffn` command."""

from .cli import main

if __name__ == "__main__":
    main()
