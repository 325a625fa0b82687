import pytest
from starts import Starts


@pytest.fixture
def starts(monkeypatch):
    return Starts(monkeypatch)
