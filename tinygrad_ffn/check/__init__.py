"""Gradient testing: a checker with nothing to tune, random programs for it, and an audit of other engines."""

from ._audit import audit
from ._gradients import assert_gradients, check_gradients
from ._strategy import programs

__all__ = ["assert_gradients", "audit", "check_gradients", "programs"]
