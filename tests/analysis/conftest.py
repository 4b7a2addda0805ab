import pytest

from mvcars import simulate


@pytest.fixture(scope="session")
def study():
    return simulate.draw(simulate.Setting(features=1500, sizes=(6, 7), changed=0.15, effect=3.5), 11)
