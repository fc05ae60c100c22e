"""The tools that keep the manual true: `python -m docs.rebuild`."""
