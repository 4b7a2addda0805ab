"""The numerical parts against slow and plain references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mvcars.model.design import Design
from mvcars.stats import batched, fdr, mixture, student
from mvcars.stats.fisher import fisher_p_values
from mvcars.stats.fit import Fit
from mvcars.stats.iteration import record_unsettled, until_settled
from mvcars.stats.matrix import Matrix
from mvcars.stats.moderation import Variances
from mvcars.stats.normalize import commonest
from mvcars.stats.testing import run_test


@settings(max_examples=100, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 10**6),
    shrinkage=st.sampled_from([None, 0.0, 0.4]),
    covariates=st.integers(0, 2),
    lost=st.floats(0, 0.6),
    count=st.sampled_from([2, 5]),
)
def test_each_feature_gets_its_own_generalised_least_squares_fit(seed, shrinkage, covariates, lost, count):
    rng, group, blocks = np.random.default_rng(seed), np.arange(18) // 6, np.arange(18) % count
    numbers = rng.normal(700, 100, (18, covariates))
    design = Design(group, numbers[:, :0], numbers, None if shrinkage is None else blocks, shrinkage or 0.0)
    values = np.where(rng.random((15, 18)) > lost, rng.normal(20, 1, (15, 18)), np.nan)
    weights = rng.uniform(0.2, 3, values.shape)
    fit = Fit.of(Matrix(values, np.arange(18), np.zeros(18), value_weights=weights), np.arange(15), design)
    unit = Variances(np.ones(15), np.full(15, 9.0), np.ones(len(fit.df)), *np.ones((3, *fit.df.shape)))
    contrasts = np.array([[-1.0, 1, 0], [-1, 0, 1]])
    one, joint = run_test(fit, unit, contrasts[:1]), run_test(fit, unit, contrasts)

    indicators = np.eye(5)[blocks]
    nuisance = np.column_stack([np.ones(18), numbers / 100, indicators[:, : 5 * (shrinkage == 0)]])
    for feature, (row, weight) in enumerate(zip(values, weights, strict=True)):
        seen = ~np.isnan(row)
        covariance = np.diag(1 / weight) + (indicators @ indicators.T / shrinkage if shrinkage else 0)
        whiten = np.linalg.inv(np.linalg.cholesky(covariance[seen][:, seen]))

        def fitted(*groups, seen=seen, whiten=whiten, row=row):
            x = whiten @ np.column_stack([nuisance, *(group == each for each in groups)])[seen]
            coefficients, _, rank, _ = np.linalg.lstsq(x, whiten @ row[seen], rcond=1e-10)
            return coefficients[-1], ((whiten @ row[seen] - x @ coefficients) ** 2).sum(), rank

        (effect, squares, rank), without_one, without_any = fitted(2, 1), fitted(2), fitted()
        assert fit.df[:, feature].sum() == pytest.approx(seen.sum() - rank, abs=1e-4)
        assert fit.squares[:, feature].sum() == pytest.approx(squares, abs=1e-5)
        assert one.estimable[feature] == (rank > without_one[2])
        assert joint.estimable[feature] == (rank > without_any[2])
        if one.estimable[feature]:
            assert one.effect.value[feature] == pytest.approx(effect, rel=1e-5, abs=1e-6)
            assert effect**2 / one.leverage[feature] == pytest.approx(without_one[1] - squares, abs=1e-5)
        if joint.estimable[feature]:
            assert joint.rank[feature] == rank - without_any[2]
            assert joint.effect.value[feature] ** 2 == pytest.approx(
                without_any[1] - squares, rel=1e-2, abs=1e-3
            )


def test_large_matrices_are_inverted_without_their_redundant_columns():
    x = np.random.default_rng(0).normal(size=(4, 60, 30))
    x[0, :, 20], x[1, :, 3] = x[0, :, 2] + x[0, :, 17], 0
    gram = np.ascontiguousarray((x.mT @ x).T)
    inverse, kept = batched.invert(gram, batched.diagonals(gram))
    assert np.argwhere(~kept).tolist() == [[3, 1], [20, 0]]
    for feature, columns in enumerate(kept.T):
        expected = np.zeros((30, 30))
        expected[np.ix_(columns, columns)] = np.linalg.inv(gram[..., feature][np.ix_(columns, columns)])
        assert inverse[..., feature] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("blocks", [None, 3, 45])
def test_many_groups_with_gaps_get_the_least_squares_fit(blocks):
    rng, group = np.random.default_rng(0), np.arange(240) % 40
    block = blocks and rng.permutation(240) % blocks
    values = np.where(rng.random((3, 240)) < 0.2, np.nan, rng.normal(size=(3, 240)))
    design = Design(group, *np.empty((2, 240, 0)), block)
    fit = Fit.of(Matrix(values, np.arange(240), np.zeros(240)), np.arange(3), design)
    change = fit.estimate(np.eye(40)[1] - np.eye(40)[0])
    x = np.hstack([np.eye(40)[group], np.eye(blocks)[block][:, 1:]]) if blocks else np.eye(40)[group]
    for feature, row in enumerate(values):
        seen = ~np.isnan(row)
        solver = np.linalg.pinv(x[seen])
        assert change.value[feature] == pytest.approx((solver[1] - solver[0]) @ row[seen])
        assert fit.leverage(change)[feature] == pytest.approx(((solver[1] - solver[0]) ** 2).sum())
        left = 1 - np.diag(x[seen] @ solver)
        assert fit.df[:, feature] == pytest.approx(np.bincount(group[seen], left), abs=1e-5)


def test_the_mixtures_derivatives_are_those_of_its_likelihood():
    rng = np.random.default_rng(0)
    ratios = np.exp(mixture.log_likelihood_ratios(rng.normal(0, 1.7, 300)))
    weights, basis, theta = rng.uniform(1, 2, 300), rng.normal(size=(2, 300)), rng.normal(-0.5, 0.5, 11)

    def at(point):
        return mixture._Likelihood(point, ratios, weights, basis)

    pairs = [(at(theta + step), at(theta - step)) for step in 0.01 * np.eye(11)]
    assert at(theta).gradient() == pytest.approx([(a.value - b.value) / 0.02 for a, b in pairs], abs=0.02)
    assert at(theta).scores() @ weights == pytest.approx(at(theta).gradient(), abs=1e-3)
    curvature = np.array([(b.gradient() - a.gradient()) / 0.02 for a, b in pairs])
    assert at(theta).information() == pytest.approx(curvature, abs=0.05)


def test_without_borrowing_the_degrees_of_freedom_are_welchs():
    df, shares = np.array([[3.0], [11.0]]), np.array([[0.8], [0.2]])
    alone = Variances(np.ones(1), df.sum(0), np.ones(2), np.ones((2, 1)), df / df.sum(), 1 / df)
    assert alone.df_for(shares) == pytest.approx(1 / (0.8**2 / 3 + 0.2**2 / 11))


def test_only_a_loop_that_runs_out_of_steps_is_recorded():
    with record_unsettled() as unsettled:
        for step in until_settled("quick"):
            if step == 3:
                break
        list(until_settled("endless"))
    assert unsettled == ["endless"]


def test_a_null_feature_votes_once_on_average():
    t = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
    assert fdr.null_counts(t, signed=True).mean(1) == pytest.approx(1, abs=1e-3)
    assert fdr.null_counts(np.abs(t), signed=False).mean(1) == pytest.approx(1, abs=1e-3)


def test_benjamini_hochberg_is_scipys():
    p = np.random.default_rng(0).random(500).round(2) ** 3
    assert fdr.benjamini_hochberg(p) == pytest.approx(stats.false_discovery_control(p))


def test_flat_odds_give_bh_q_values_down_to_the_smallest():
    t = np.r_[np.random.default_rng(0).normal(size=3000), np.linspace(-30, 36, 200)]
    odds = mixture.odds(mixture.PRIOR_LOG_ODDS, np.zeros((len(mixture.SHAPES), len(t)), np.float32))
    t = t[np.argsort(-np.abs(t))]
    q = fdr.q_values(fdr.evidence(odds, t), odds, np.ones((2, len(t))))
    expected = fdr.benjamini_hochberg(2 * stats.norm.sf(np.abs(t)))
    assert q == pytest.approx(expected, rel=0.03)
    assert np.log(q[expected < 0.5]) == pytest.approx(np.log(expected[expected < 0.5]), rel=1e-4, abs=0.01)


def test_q_values_count_the_null_mass_beyond_each_threshold():
    rng = np.random.default_rng(1)
    t, null = rng.normal(0, 2.5, 400), rng.uniform(0.5, 1, 400)
    odds = mixture.odds(mixture.PRIOR_LOG_ODDS + 2, rng.normal(0, [[1], [0.7], [0.3]], (3, 400)))
    found = fdr.evidence(odds, t)
    grid, step = np.linspace(-12, 12, 12001, retstep=True)
    surface = np.log(odds.T @ np.exp(mixture.log_likelihood_ratios(grid)))
    mass = np.outer(null, stats.norm.pdf(grid) * step)
    best = np.argsort(-found)[:120]
    expected = fdr.step_up(np.array([mass[surface >= level].sum() for level in found[best]]))
    assert fdr.q_values(np.sort(found)[::-1], odds, np.stack([null, null]))[:100] == pytest.approx(
        expected[:100], rel=0.05
    )


def test_fisher_is_scipys():
    seen = np.mgrid[:6, :9].reshape(2, -1)
    expected = [stats.fisher_exact([[a, 5 - a], [b, 8 - b]]).pvalue for a, b in seen.T]
    assert fisher_p_values(seen, np.array([5, 8])) == pytest.approx(expected)


def test_student_shortcuts_are_accurate():
    df, t = map(np.ravel, np.meshgrid(np.geomspace(3, 1e5, 50), np.linspace(-9, 9, 50)))
    assert student.p_and_z(t, df)[0] == pytest.approx(2 * stats.t.sf(np.abs(t), df), rel=1.5e-6, abs=0)
    exact = np.sign(t) * stats.norm.isf(stats.t.sf(np.abs(t), df))
    assert student.p_and_z(t, df)[1] == pytest.approx(exact, rel=1e-5)
    assert student.rough_z_scores(t, df) == pytest.approx(exact, rel=0.02)
    assert student.critical_values(df, 0.95) == pytest.approx(stats.t.ppf(0.975, df), rel=1e-5)


def test_z_scores_keep_their_order_where_p_values_underflow():
    t, df = np.linspace(20, 400, 300), np.full(300, 500.0)
    assert (np.diff(student.p_and_z(t, df)[1]) > 0).all()


def test_the_commonest_change_ignores_a_large_minority():
    rng = np.random.default_rng(2)
    effects = np.r_[rng.normal(0.3, 1, 6000), rng.normal(4.3, 1, 4000)]
    assert np.median(effects) > 1
    assert commonest(effects, np.ones(len(effects))) == pytest.approx(0.3, abs=0.1)
