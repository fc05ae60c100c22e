from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded and quick by default. `pytest --hypothesis-profile=thorough` searches afresh, and for longer.
_UNTIMED = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", derandomize=True, max_examples=50, **_UNTIMED)
settings.register_profile("thorough", derandomize=False, max_examples=2000, **_UNTIMED)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout, which is not ours to redistribute."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared, which is not part of the repository")
    return folder
