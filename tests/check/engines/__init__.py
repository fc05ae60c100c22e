"""Correct engines in several styles. The tests plant mistakes in their text."""

from pathlib import Path


def source(style, *changes):
    """The text of an engine, with each (right, wrong) replaced."""
    text = Path(__file__).with_name(f"{style}.py").read_text()
    for right, wrong in changes:
        assert right in text, f"{right!r} is not in {style}.py"
        text = text.replace(right, wrong)
    return text


def build(style, *changes):
    """A class that lives in no module, as one in a notebook does."""
    names = {"__name__": "__main__"}
    exec(compile(source(style, *changes), f"{style}.py", "exec"), names)
    return names["Value"]
