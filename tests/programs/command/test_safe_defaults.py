"""With no flag, a careless command loses nothing and gives nothing away."""

from pathlib import Path

import pytest
from conftest import SMALL, run
from factory_support import attempt, record, refused

KEY = "keys/key-000000.key"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
