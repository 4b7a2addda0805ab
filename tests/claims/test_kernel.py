"""The published estimator."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mvcars
from mvcars import simulate
from mvcars.simulate import Setting, draw
from mvcars.stats.kernel import _Grid, changed_share, kernel_estimate, running_mean

SPARSE = Setting("sparse", 3000, (20, 30), 0.05, noise=(1, 2), correlation=(0.6, 0.4), variance_df=np.inf)


@pytest.fixture(scope="module")
def arrays():
    study = draw(SPARSE, 1)
    return study.primary.to_numpy(), study.treated, study.auxiliary.to_numpy()


@pytest.mark.parametrize("options", [{}, {"normalize": "none"}])
def test_it_ranks_as_rs_cars_does(real_data, options):
    values, samples, theirs = (
        pd.read_csv(real_data / "cars_reference" / name, sep="\t", index_col=0)
        for name in ("values.tsv.gz", "samples.tsv", "r_cars.tsv")
    )
    result = mvcars.analyze(values, samples, reference="b", method="kernel", **options)
    best = theirs["cars"].nsmallest(500)
    assert best.corr(result.table.loc[best.index, "t_or"], method="spearman") >= 0.95
    assert result.summary["discoveries"] == pytest.approx(theirs["discovery"].sum(), rel=0.15)


@pytest.mark.parametrize("options", [{}, {"normalize": "none"}])
def test_it_has_rs_fdr_and_power_on_the_vignettes_setting(options):
    outcomes = []
    for study in map(simulate.vignette, range(20)):
        found = study.truth[mvcars.analyze(**study.arguments, method="kernel", **options).table["discovery"]]
        outcomes.append((1 - found.mean(), found.sum() / study.truth.sum()))
    assert (np.abs(np.mean(outcomes, axis=0) - [0.052, 0.223]) < 3 * stats.sem(outcomes)).all()


def test_the_statistics_are_the_papers(arrays):
    x, treated, z = arrays
    estimate = kernel_estimate(*arrays)
    n1, n2 = SPARSE.sizes
    for row in range(20):
        one, two = (np.stack([x[row, group], z[row, group]]) for group in (treated, ~treated))
        (v1, tau1), (_, w1) = np.cov(one)
        (v2, tau2), (_, w2) = np.cov(two)
        kappa, xi = n2 * v1 / (n1 * v2), n2 * tau1 / (n1 * tau2)
        welch = stats.ttest_ind(one[0], two[0], equal_var=False, alternative="less")
        r = (one[0].mean() + kappa * two[0].mean()) / np.sqrt(v1 / n1 + kappa**2 * v2 / n2)
        s = (one[1].mean() + xi * two[1].mean()) / np.sqrt(w1 / n1 + xi**2 * w2 / n2)
        ours = estimate.t[row], estimate.r[row], estimate.s[row]
        assert ours == pytest.approx((stats.norm.ppf(welch.pvalue), r, s), abs=1e-6)


@pytest.mark.parametrize(("dimensions", "tolerance"), [(1, 0.002), (2, 0.005), (3, 0.05)])
def test_binning_gives_the_exact_kernel_sums(dimensions, tolerance):
    points = np.random.default_rng(0).standard_normal((dimensions, 1000))
    bandwidths = np.array([0.3, 0.25, 0.4])[:dimensions]
    exact = stats.norm.pdf(points[:, :, None], points[:, None, :], bandwidths[:, None, None]).prod(0).sum(1)
    grid = _Grid(points, bandwidths)
    np.testing.assert_allclose(grid.at_points(grid.smoothed()), exact, rtol=tolerance)


@pytest.mark.parametrize("share", [0, 0.1, 0.3])
def test_the_share_of_strong_changes_is_recovered(share):
    rng = np.random.default_rng(0)
    t = rng.normal(rng.uniform(3, 6, 50_000) * (rng.random(50_000) < share))
    assert changed_share(t) == pytest.approx(share, abs=0.03)


def test_the_running_mean_treats_ties_alike():
    np.testing.assert_allclose(running_mean(np.array([0.5, 0.2, 0.0, 0.2])), [0.225, 0.4 / 3, 0, 0.4 / 3])


def test_the_second_view_improves_the_ranking():
    study = draw(SPARSE, 2)

    def changed_among_the_best(auxiliary):
        table = mvcars.analyze(**study.with_options(method="kernel", auxiliary=auxiliary).arguments).table
        return study.truth[table["t_or"].nsmallest(150).index].sum()

    assert changed_among_the_best(study.auxiliary) > changed_among_the_best(None)


def test_order_and_units_do_not_matter(arrays):
    x, treated, z = arrays
    rng = np.random.default_rng(0)
    rows, columns = rng.permutation(len(x)), rng.permutation(len(treated))
    moved = kernel_estimate(1000 * x[rows][:, columns], treated[columns], z[rows][:, columns] / 50)
    np.testing.assert_allclose(moved.q_value, kernel_estimate(*arrays).q_value[rows], rtol=1e-6)


def test_features_without_a_usable_parent_are_tested_on_t_and_r(arrays):
    x, treated, z = arrays
    z = z.copy()
    z[:100] = np.nan
    z[100:200, np.flatnonzero(treated)[1:]] = np.nan
    z[200:300] = 7.1
    estimate = kernel_estimate(x, treated, z)
    np.testing.assert_array_equal(np.isnan(estimate.s), np.arange(len(x)) < 300)
    np.testing.assert_array_equal(estimate.t_or[:300], kernel_estimate(x, treated).t_or[:300])


def test_t_stays_standard_normal_and_uncorrelated_with_missing_values():
    study = draw(Setting("sparse", 20_000, (20, 30), 0, noise=(1, 2), correlation=(0.8, 0.5)))
    rng = np.random.default_rng(0)
    x, z = (view.mask(rng.random(view.shape) < 0.25).to_numpy() for view in (study.primary, study.auxiliary))
    estimate = kernel_estimate(x, study.treated, z)
    assert stats.kstest(estimate.t, "norm").pvalue > 0.001
    assert np.abs(stats.spearmanr(np.c_[estimate.t, estimate.r, estimate.s]).statistic[0, 1:]).max() < 0.03


def test_one_wild_feature_leaves_the_others_alone(arrays):
    x, treated, z = arrays
    wild = x.copy()
    wild[0] = 1e6 * treated
    before, after = kernel_estimate(x, treated, z), kernel_estimate(wild, treated, z)
    assert after.q_value[0] < 1e-6
    assert np.mean((before.q_value <= 0.05) != (after.q_value <= 0.05)) < 0.005


@pytest.mark.parametrize("features", [1, 2, 10, 100])
@pytest.mark.parametrize("change", [0, 50])
def test_tiny_inputs_give_probabilities(features, change):
    treated = np.arange(12) < 6
    x, z = np.random.default_rng(features).standard_normal((2, features, 12))
    estimate = kernel_estimate(x + change * treated, treated, z)
    assert (
        (estimate.q_value >= 0) & (estimate.q_value <= estimate.t_or + 1e-12) & (estimate.t_or <= 1)
    ).all()
    assert (estimate.q_value <= 0.05).all() == (change > 0)
