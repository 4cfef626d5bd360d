import json

import pytest


@pytest.fixture
def saved(tmp_path):
    def save(name, document):
        (file := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(document, indent=1))
        return file

    return save
