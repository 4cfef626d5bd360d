import pytest
from hypothesis import HealthCheck, settings

from shop import Shop
from wireproof import Engine

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def engine():
    return Engine()


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)
