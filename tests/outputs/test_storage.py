import io

import pandas as pd
import pytest

from mvcars.model.errors import MvcarsError
from mvcars.outputs import storage


def stored(result):
    file = io.BytesIO()
    storage.dump_result(result, file)
    return io.BytesIO(file.getvalue())


def test_a_result_comes_back_whole(result):
    loaded = storage.load_result(stored(result), result.dataset)
    pd.testing.assert_frame_equal(loaded.table, result.table, check_exact=True)
    assert (loaded.summary, loaded.diagnostics) == (result.summary, result.diagnostics)


def test_the_table_loads_without_the_dataset(result):
    pd.testing.assert_frame_equal(storage.load_table(stored(result)), result.table, check_exact=True)


def test_a_later_format_is_refused_by_name(result, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        file = stored(result)
    with pytest.raises(MvcarsError, match="Upgrade mvcars"):
        storage.load_table(file)
