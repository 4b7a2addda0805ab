import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def small():
    """400 genes in six controls and six treated samples. G0 to G19 rise, and G20 to G39 fall."""
    rng = np.random.default_rng(0)
    sheet = pd.DataFrame({"condition": np.repeat(["control", "treated"], 6)}, [f"s{n}" for n in range(12)])
    shift = np.r_[np.full(20, 1.0), np.full(20, -0.7), np.zeros(360)]
    values = 20 + rng.normal(0, 0.5, (400, 12)) + np.outer(shift, sheet["condition"] == "treated")
    genes = [f"G{n}" for n in range(400)]
    sets = {"rising": genes[:20], "falling": genes[20:40]}
    sets |= {f"still {n}": genes[n : n + 20] for n in range(40, 400, 20)}
    return {
        "primary": pd.DataFrame(values, genes, sheet.index),
        "samples": sheet,
        "gene_sets": sets,
        "reference": "control",
        "scale": "log",
    }
