"""The claims of Yu, Bien and Witten (2018), on the statistics that users get."""

from math import inf

import numpy as np
import pytest
from scipy import stats

import mvcars
from mvcars.simulate import Setting, Study, draw, oracle
from mvcars.simulate.posterior import sample_means

SIZES = (400, 600)


def known_covariance_study(variances, covariances):
    """Every feature's sample covariances are exactly those given, so that estimating them loses nothing."""
    rng = np.random.default_rng(1)
    features, views = 300, []
    for size, variance, covariance in zip(SIZES, variances, covariances, strict=True):
        errors = rng.standard_normal((features, size, 2))
        orthonormal = np.linalg.qr(errors - errors.mean(axis=1, keepdims=True)).Q
        root = np.linalg.cholesky([[variance, covariance], [covariance, 1]])
        views.append(np.sqrt(size - 1) * orthonormal @ root.T + rng.normal(0, 0.1, (features, 1, 2)))
    x, z = np.moveaxis(np.concatenate(views, axis=1), 2, 0)
    return Study.of(x, z, np.repeat([True, False], SIZES), np.ones(features, bool))


def unexplained(target, columns):
    """The share of the target's spread that no linear function of the columns gives."""
    terms = np.c_[np.ones(len(target)), columns]
    return np.std(target - terms @ np.linalg.lstsq(terms, target)[0]) / np.std(target)


@pytest.mark.parametrize(
    ("variances", "covariances"),
    [((1, 1), (0.5, 0.5)), ((1, 3), (0.5, 0.5)), ((1, 3), (0.7, 0.2)), ((2, 1), (-0.4, 0.6))],
)
def test_the_auxiliaries_span_the_papers_r_and_s(variances, covariances):
    study = known_covariance_study(variances, covariances)
    table = mvcars.analyze(**study.arguments, normalize="none").table
    x1, x2, z1, z2 = sample_means(study).T
    kappa = SIZES[1] * variances[0] / (SIZES[0] * variances[1])
    xi = SIZES[1] * covariances[0] / (SIZES[0] * covariances[1])

    assert unexplained(x1 + kappa * x2, table[["R"]]) < 0.01
    assert unexplained(z1 + xi * z2, table[["R", "S", "U"]]) < 0.02
    s_alone = unexplained(z1 + xi * z2, table[["S"]])
    assert s_alone < 0.01 if covariances[0] == covariances[1] else s_alone > 0.1


@pytest.fixture(scope="module", params=["abundance", "sparse"])
def null_table(request):
    """10v10 with no change, one condition twice as noisy, and views that are correlated unequally."""
    setting = Setting(request.param, features=60_000, changed=0, noise=(2, 1), correlation=(0.7, 0.4))
    study = draw(setting, seed=2)
    _, _, parent_treated, parent_control = sample_means(study).T
    table = mvcars.analyze(**study.arguments).table
    return table.assign(size_of_U=table["U"].abs(), parent_change=np.abs(parent_treated - parent_control))


def tail_errors(table, auxiliary, level):
    """For each tenth of the auxiliary, how far the share of T in each tail is off, in standard errors."""
    tenths = table["T"].to_numpy()[np.argsort(table[auxiliary].to_numpy())].reshape(10, -1)
    shares = np.mean([tenths > stats.norm.isf(level), tenths < stats.norm.ppf(level)], axis=2)
    return (shares - level) / np.sqrt(level * (1 - level) / tenths.shape[1])


@pytest.mark.parametrize("auxiliary", ["R", "S", "U", "size_of_U"])
@pytest.mark.parametrize("level", [0.025, 0.005])
def test_t_has_its_stated_tails_in_every_tenth_of_each_auxiliary(null_table, auxiliary, level):
    assert np.abs(tail_errors(null_table, auxiliary, level)).max() < 4


def test_the_parents_raw_change_would_fail_that_check(null_table):
    assert tail_errors(null_table, "parent_change", 0.025)[:, -1].min() > 4


@pytest.fixture(scope="module")
def papers_model():
    setting = Setting("sparse", 60_000, (50, 60), 0.04, noise=(1, 2), correlation=(0.7, 0.3), variance_df=inf)
    study = draw(setting, seed=3)
    return study, oracle(study, "TRS")


def test_the_oracle_rule_has_a_marginal_fdr_below_its_threshold_that_rises_with_it(papers_model):
    study, t_or = papers_model
    thresholds = np.array([0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 0.95])
    rejected = t_or < thresholds[:, None]
    false_share = (rejected & ~study.truth.to_numpy()).sum(axis=1) / rejected.sum(axis=1)
    assert (false_share < thresholds).all()
    assert (np.diff(false_share) > 0).all()
    # The step that proves it: the marginal FDR is the mean T_OR of the rejected.
    claimed = rejected @ t_or / rejected.sum(axis=1)
    assert (np.abs(false_share - claimed) < 3 * np.sqrt(claimed / rejected.sum(axis=1))).all()


@pytest.mark.parametrize("alpha", [0.05, 0.1, 0.2])
def test_no_other_rule_on_t_r_and_s_finds_more_at_the_same_marginal_fdr(papers_model, alpha):
    study, t_or = papers_model
    x1, x2, z1, z2 = sample_means(study).T

    def true_discoveries(score):
        """At the best threshold for this ranking, which is chosen with knowledge of the truth."""
        true = study.truth.to_numpy()[np.argsort(score)].cumsum()
        return true[true >= (1 - alpha) * np.arange(1, len(true) + 1)].max()

    filtered = -np.abs(x1 - x2) * (z1 + z2 > np.quantile(z1 + z2, 0.85))
    rivals = [-np.abs(x1 - x2), filtered, oracle(study, "TR"), oracle(study, "TS")]
    assert true_discoveries(t_or) > max(map(true_discoveries, rivals))
    assert true_discoveries(oracle(study, "TRSU")) > true_discoveries(t_or)
