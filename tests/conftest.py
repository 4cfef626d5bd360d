import json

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


@pytest.fixture
def saved(tmp_path):
    def save(name, document):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(document, indent=1))
        return file

    return save
