import pytest

from tests.futureagi.client import Client


@pytest.fixture
def fi(key):
    return Client(key)
