import os
from pathlib import Path

import pytest

from mvcars import InputError

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public cohorts and exports, which is not part of the repository."""
    folder = Path(os.environ.get("MVCARS_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    if not folder.is_dir():
        pytest.skip("the public datasets are absent; set MVCARS_TEST_DATA to their folder")
    return folder


@pytest.fixture
def refusal():
    """Gives the message of the InputError that a call must raise."""

    def message(function, *arguments, **keywords):
        with pytest.raises(InputError) as raised:
            function(*arguments, **keywords)
        return str(raised.value)

    return message
