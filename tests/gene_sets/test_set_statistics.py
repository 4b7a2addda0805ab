"""The test of a gene set: its value, and its false discovery rate."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mvcars
from benchmarks.gene_sets.trials import TRIALS, microsatellites
from mvcars.model.design import Design
from mvcars.stats.fit import Fit
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import moderate
from mvcars.stats.sets import null_residuals


@pytest.mark.parametrize("contrast", [[[-1.0, 1, 0]], [[-1.0, 1, 0], [-1, 0, 1]]])
def test_null_residuals_are_those_of_the_model_without_the_effect(contrast):
    rng, contrast = np.random.default_rng(0), np.array(contrast)
    group, blocks, age = np.repeat([0, 1, 2], 4), np.tile(range(4), 3), rng.normal(size=(12, 1))
    values, weights = rng.normal(size=(30, 12)) + group, rng.uniform(0.3, 3, (30, 12))
    values[np.arange(30), rng.integers(12, size=30)] = np.nan
    matrix = Matrix(values, np.arange(12), np.zeros(12), value_weights=weights)
    fit = Fit.of(matrix, np.arange(30), Design(group, np.empty((12, 0)), age, blocks))
    found = null_residuals(fit, moderate(fit.squares, fit.df, [], 0), contrast)

    without = np.c_[np.eye(4)[blocks], age, (group == 2) * (len(contrast) == 1)]
    for ours, row, root in zip(found, values, np.sqrt(weights), strict=True):
        seen = ~np.isnan(row)
        x, y = (without * root[:, None])[seen], (row * root)[seen]
        expected = y - x @ np.linalg.lstsq(x, y)[0]
        np.testing.assert_array_equal(np.isnan(ours), ~seen)
        np.testing.assert_allclose(ours[seen] / ours[seen].std(), expected / expected.std(), atol=1e-5)


def test_copies_of_one_gene_are_no_more_evidence_than_that_gene(small):
    values, gene = small["primary"].copy(), small["primary"].loc["G50"].to_numpy()
    values.iloc[60:90] = gene + np.arange(30)[:, None]
    sets = small["gene_sets"] | {"copies": values.index[60:90]}
    found = mvcars.analyze(**small | {"primary": values, "gene_sets": sets}, normalize="none").gene_sets
    assert found.loc["copies", "p_value"] == pytest.approx(
        stats.ttest_ind(gene[6:], gene[:6]).pvalue, rel=0.02
    )


def test_a_shift_of_many_genes_does_not_make_the_others_fall(small):
    values = small["primary"].copy()
    values.iloc[:120, 6:] += 3
    sets = {"risen": values.index[:120], "the rest": values.index[120:]}
    found = mvcars.analyze(**small | {"primary": values, "gene_sets": sets}).gene_sets
    assert found["discovery"].to_dict() == {"risen": True, "the rest": False}


def test_nor_does_one_too_weak_to_show_in_single_genes(small):
    """Every centring of the genes is pulled along, by enough to make most of the other sets fall."""
    values = np.random.default_rng(0).normal(20, 0.5, (4000, 12))
    values[:1200, 6:] += 0.5
    primary = pd.DataFrame(values, columns=small["samples"].index).rename("G{}".format)
    sets = dict(enumerate(np.split(primary.index.to_numpy(), 40)))
    found = mvcars.analyze(**small | {"primary": primary, "gene_sets": sets}).gene_sets
    directions = found.loc[found["discovery"], "direction"]
    assert (directions == "up").sum() == 12
    assert (directions == "down").sum() <= 1


def _correlated(rng, sheet, counts=False):
    """Sets of ten genes that share half their variance, much of it by unit. Only the first set changes."""
    unit, samples = pd.factorize(sheet["unit"])[0], len(sheet)
    shared = rng.normal(size=(300, samples)) + rng.normal(size=(300, unit.max() + 1))[:, unit]
    values = 0.3 * (np.repeat(shared, 10, axis=0) + rng.normal(0, 1.4, (3000, samples)))
    values[:10] += 3 * (sheet["condition"] == "B").to_numpy()
    values += rng.uniform(6, 10, (3000, 1))
    values = rng.poisson(2**values) if counts else np.where(rng.random(values.shape) < 0.15, np.nan, values)
    return pd.DataFrame(values, [f"G{n}" for n in range(3000)], sheet.index)


@pytest.mark.parametrize(
    ("condition", "unit", "options"),
    [
        ("AAAAAABBBBBB", "abcdefghijkl", {"reference": "A"}),
        ("AAAAAABBBBBB", "abcdefghijkl", {"reference": "A", "scale": "counts"}),
        ("AAAAAABBBBBB", "abcdefabcdef", {"reference": "A", "pair": "unit"}),
        ("AAAAAABBBBBB", "aaaabbaabbbb", {"reference": "A", "batch": "unit"}),
        ("AAAAAABBBBBB", "abcdefabcdef", {"reference": "A", "subject": "unit"}),
        ("A" * 12 + "B" * 12, "aabbccddeeffgghhiijjkkll", {"reference": "A", "subject": "unit"}),
        ("AAAABBBBCCCC", "abcdefghijkl", {"comparisons": "any"}),
        ("AAAAAABBBBBB", "abcdefghijkl", {"slope": "dose"}),
    ],
)
def test_correlated_genes_give_honest_p_values_in_each_design(condition, unit, options):
    """Taken as independent, a third of these sets would have p < 0.05."""
    sheet = pd.DataFrame({"condition": list(condition), "unit": list(unit)}).rename("s{}".format)
    sheet["dose"] = np.arange(len(sheet)) // 3 + 5 * (sheet["condition"] == "B")
    values = _correlated(np.random.default_rng(1), sheet, counts="scale" in options)
    sets = dict(enumerate(np.split(values.index.to_numpy(), 300)))
    found = mvcars.analyze(values, sheet, gene_sets=sets, **{"scale": "log"} | options).gene_sets
    assert found.index[0] == "0"
    assert found["direction"].iloc[0] == ("any" if "comparisons" in options else "up")
    assert 0.01 < (found["p_value"].drop("0") < 0.05).mean() < 0.09


@pytest.mark.parametrize("row", ["colon-6v6", "rat-3v3"])
def test_random_splits_of_real_samples_seldom_give_any_set(real_data, row):
    """At a rate of 0.05, three or more of eight come once in 170."""
    rng = np.random.default_rng(0)
    found = [TRIALS[row](real_data, rng).analyze().summary["gene_sets"]["discoveries"] for _ in range(8)]
    assert np.count_nonzero(found) <= 2


def test_unstable_microsatellites_draw_an_immune_response(real_data):
    found = microsatellites(real_data).analyze().gene_sets
    first = found.head(10)
    assert (first.index.str.contains("immun|leukocyte") & (first["direction"] == "up")).sum() >= 3
    assert found.loc["BP: response to interferon-gamma", ["discovery", "direction"]].tolist() == [True, "up"]
    assert (found["discovery"] & found["folded_into"].isna()).sum() < found["discovery"].sum() / 3
