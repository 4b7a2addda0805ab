from math import inf

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mvcars
from mvcars import simulate
from mvcars.simulate import Setting, draw, oracle
from mvcars.simulate.posterior import sample_means, statistic_weights
from mvcars.stats.kernel import running_mean


def test_a_seed_fixes_the_study():
    pd.testing.assert_frame_equal(simulate.example(4).primary, simulate.example(4).primary)
    assert not simulate.example(4).primary.equals(simulate.example(5).primary)


def test_the_second_view_helps_in_the_example():
    study = simulate.example()
    result = mvcars.analyze(study.primary, study.samples, auxiliary=study.auxiliary, reference="control")
    summary = result.summary
    assert summary["discoveries"] > 1.2 * summary["discoveries_without_auxiliary"]
    assert study.truth[result.discoveries().index].mean() > 0.9
    assert {"only_in_reference", "only_in_treatment"} <= set(summary["status_counts"])


@pytest.mark.parametrize("means", ["abundance", "sparse"])
def test_the_truth_is_where_the_means_differ(means):
    study = draw(Setting(means, changed=0.2))
    np.testing.assert_array_equal(study.truth, ~np.isclose(study.means[:, 0], study.means[:, 1], 0, 1e-12))
    assert study.truth.mean() == pytest.approx(0.2, abs=0.02)


def test_the_level_of_an_abundance_does_not_give_the_truth_away():
    study = draw(Setting(changed=0.5, effect=30))
    level = study.primary.mean(axis=1)
    assert stats.ks_2samp(level[study.truth], level[~study.truth]).pvalue > 0.01


@pytest.mark.parametrize("extra", [{}, {"ratio_spread": 0.5}, {"tail_df": 6}])
def test_the_sample_means_have_the_stated_covariances(extra):
    study = draw(Setting(features=20_000, sizes=(4, 7), noise=(2, 1), correlation=(0.7, -0.3), **extra))
    errors = (sample_means(study) - study.means)[:, :, None]
    whitened = np.linalg.solve(np.linalg.cholesky(study.covariances), errors)[:, :, 0]
    np.testing.assert_allclose(np.cov(whitened.T), np.eye(4), atol=0.04)


def test_factors_correlate_the_features_by_their_share():
    study = draw(Setting(features=300, sizes=(1000, 1000), changed=0, factor_share=0.4))
    leading = np.linalg.eigvalsh(np.corrcoef(study.primary))[-5:]
    assert leading.sum() / 300 == pytest.approx(0.4, abs=0.03)


@pytest.mark.parametrize("view", ["primary", "auxiliary"])
def test_counts_are_negative_binomial(view):
    study = draw(Setting(features=2000, sizes=(20, 20), changed=0, coupling=0, variance_df=inf, counts=view))
    counts = getattr(study, view).to_numpy()
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    variance = expected + (0.4 * np.log(2) * expected) ** 2
    np.testing.assert_array_equal(counts, counts.round())
    assert np.mean((counts - expected) ** 2 / variance) == pytest.approx(39 / 40, abs=0.03)


@pytest.mark.parametrize("correlation", [(0.7, 0.2), (0.7, 0), (0, 0)])
def test_the_oracles_auxiliaries_are_independent_of_t_and_lose_nothing(correlation):
    study = draw(Setting(features=50, sizes=(4, 7), noise=(2, 1), correlation=correlation))
    weights = statistic_weights(study.covariances, "TRSU")
    np.testing.assert_allclose((weights @ study.covariances @ weights.mT)[:, 0, 1:], 0, atol=1e-12)
    assert (np.linalg.matrix_rank(weights) == 4).all()


def test_the_oracle_is_a_calibrated_probability():
    study = draw(Setting(features=30_000))
    t_or = oracle(study)
    assert t_or.mean() == pytest.approx(1 - study.truth.mean(), abs=0.005)
    assert 1 - study.truth[running_mean(t_or) <= 0.1].mean() == pytest.approx(0.1, abs=0.02)


def test_low_values_go_missing_first():
    complete = draw(Setting(features=2000))
    missing = simulate.with_missing(complete, 0, share=0.3).primary.isna().to_numpy()
    assert missing.mean() == pytest.approx(0.3, abs=0.001)
    assert complete.primary.to_numpy()[missing].mean() < complete.primary.to_numpy()[~missing].mean() - 1


@pytest.mark.parametrize("design", [simulate.with_pairs, simulate.with_batches, simulate.with_covariate])
def test_a_design_matters_and_its_options_remove_it(design):
    plain = draw(Setting(features=500)).with_options(auxiliary=None, normalize="none")
    study = design(plain, 0)
    adjusted = mvcars.analyze(**study.arguments).table
    without_nuisance = mvcars.analyze(**study.arguments | {"primary": plain.primary}).table
    ignored = mvcars.analyze(**plain.arguments | {"primary": study.primary}).table
    np.testing.assert_allclose(adjusted["log2_fold_change"], without_nuisance["log2_fold_change"], atol=1e-9)
    assert (ignored["T"] - adjusted["T"]).abs().mean() > 0.3
