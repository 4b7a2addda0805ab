"""The numerical parts against slow and plain references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mvcars.stats import mixture, student, threshold
from mvcars.stats.detection import fisher_p_values
from mvcars.stats.linear import Design, Projection
from mvcars.stats.normalize import commonest


@settings(max_examples=60, derandomize=True, deadline=None)
@given(seed=st.integers(0, 10**6), paired=st.booleans(), covariates=st.integers(0, 2), lost=st.floats(0, 0.7))
def test_each_feature_gets_its_own_weighted_least_squares_fit(seed, paired, covariates, lost):
    rng, treated, pairs = np.random.default_rng(seed), np.arange(12) >= 6, np.arange(12) % 6
    design = Design(treated, rng.normal(700, 100, (12, covariates)), pairs if paired else None)
    values = rng.normal(20, 1, (12, 15))
    weights = rng.uniform(0.2, 3, values.shape) * (rng.random(values.shape) > lost)
    projection = Projection(design, weights)
    effects, residuals = projection.fit(values)
    levels = np.eye(6)[pairs] if paired else np.ones(12)
    model = np.column_stack([levels, design.covariates / 100, treated])
    for feature, (column, root) in enumerate(zip(values.T, np.sqrt(weights).T, strict=True)):
        x = model * root[:, None]
        rank = np.linalg.matrix_rank(x)
        assert projection.estimable[feature] == (rank > np.linalg.matrix_rank(x[:, :-1]))
        assert projection.df[:, feature].sum() == pytest.approx(np.count_nonzero(root) - rank, abs=1e-4)
        if projection.estimable[feature]:
            coefficients = np.linalg.lstsq(x, column * root)[0]
            assert effects[feature] == pytest.approx(coefficients[-1], rel=1e-5, abs=1e-6)
            assert residuals[:, feature] * root == pytest.approx(column * root - x @ coefficients, abs=1e-5)


def test_benjamini_hochberg_is_scipys():
    p = np.random.default_rng(0).random(500).round(2) ** 3
    assert threshold.benjamini_hochberg(p) == pytest.approx(stats.false_discovery_control(p))


def test_flat_odds_give_bh_q_values_down_to_the_smallest():
    t = np.r_[np.random.default_rng(0).normal(size=3000), np.linspace(-30, 36, 200)]
    odds = mixture.odds(mixture.PRIOR_LOG_ODDS, np.zeros((len(mixture.SHAPES), len(t)), np.float32))
    q = threshold.q_values(threshold.evidence(odds, t), odds, np.ones(len(t)))
    expected = threshold.benjamini_hochberg(2 * stats.norm.sf(np.abs(t)))
    assert q == pytest.approx(expected, rel=0.03)
    assert np.log(q[expected < 0.5]) == pytest.approx(np.log(expected[expected < 0.5]), rel=1e-4, abs=0.01)


def test_q_values_count_the_null_mass_beyond_each_threshold():
    rng = np.random.default_rng(1)
    t, null = rng.normal(0, 2.5, 400), rng.uniform(0.5, 1, 400)
    odds = mixture.odds(mixture.PRIOR_LOG_ODDS + 2, rng.normal(0, [[1], [0.7], [0.3]], (3, 400)))
    found = threshold.evidence(odds, t)
    grid, step = np.linspace(-12, 12, 12001, retstep=True)
    surface = np.log(odds.T @ np.exp(mixture.log_likelihood_ratios(grid)))
    mass = np.outer(null, stats.norm.pdf(grid) * step)
    best = np.argsort(-found)[:120]
    expected = threshold.step_up(np.array([mass[surface >= level].sum() for level in found[best]]))
    assert threshold.q_values(found, odds, null)[best[:100]] == pytest.approx(expected[:100], rel=0.05)


def test_fisher_is_scipys():
    seen = np.mgrid[:6, :9].reshape(2, -1)
    expected = [stats.fisher_exact([[a, 5 - a], [b, 8 - b]]).pvalue for a, b in seen.T]
    assert fisher_p_values(seen, np.array([5, 8])) == pytest.approx(expected)


def test_student_shortcuts_are_accurate():
    df, t = np.geomspace(3, 1e5, 50), np.linspace(-9, 9, 50)
    exact = np.sign(t) * stats.norm.isf(stats.t.sf(np.abs(t), df))
    assert student.z_scores(t, df, student.p_values(t, df)) == pytest.approx(exact)
    assert student.rough_z_scores(t, df) == pytest.approx(exact, rel=0.02)
    assert student.critical_values(df, 0.95) == pytest.approx(stats.t.ppf(0.975, df), rel=1e-5)


def test_z_scores_keep_their_order_where_p_values_underflow():
    t, df = np.linspace(20, 400, 300), np.full(300, 500.0)
    assert (np.diff(student.z_scores(t, df, student.p_values(t, df))) > 0).all()


def test_the_commonest_change_ignores_a_large_minority():
    rng = np.random.default_rng(2)
    effects = np.r_[rng.normal(0.3, 1, 6000), rng.normal(4.3, 1, 4000)]
    assert np.median(effects) > 1
    assert commonest(effects, np.ones(len(effects))) == pytest.approx(0.3, abs=0.1)
