from itertools import count

import numpy as np
import pandas as pd
import pytest

from mvcars.inputs.source import Source

SAMPLES = ["c-1", "c-2", "c-3", "t-1", "t-2", "t-3"]


@pytest.fixture
def sheet():
    return pd.DataFrame({"condition": ["control"] * 3 + ["treated"] * 3}, pd.Index(SAMPLES, name="sample"))


@pytest.fixture
def matrix():
    """Log intensities of 120 features, of which the first 15 rise. One value is missing."""
    rng = np.random.default_rng(0)
    values = rng.normal(22, 2, (120, 1)) + rng.normal(0, 0.2, (120, 6))
    values[:15, 3:] += 2
    values[20, 1] = np.nan
    return pd.DataFrame(values.round(4), pd.Index([f"G{row}" for row in range(120)], name="feature"), SAMPLES)


@pytest.fixture
def save(tmp_path):
    """Makes a Source of text, of bytes, or of what a function writes to a path."""
    numbers = count()

    def saved(content, name="table.txt"):
        path = tmp_path / f"{next(numbers)}-{name}"
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return Source(name, path)

    return saved


@pytest.fixture
def values_of():
    """Gives a view's values as a DataFrame, with its samples sorted."""

    def frame(view):
        return pd.DataFrame(view.values, view.features.rename("feature"), list(view.samples)).sort_index(
            axis=1
        )

    return frame
