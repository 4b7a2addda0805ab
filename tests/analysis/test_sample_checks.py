import json

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import average, cophenet
from scipy.spatial.distance import squareform

import mvcars
from mvcars import simulate
from mvcars.analysis import analyze_dataset, sample_checks
from mvcars.analysis.clustering import cluster
from mvcars.inputs import identity
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    drawn = simulate.draw(simulate.Setting(features=700, changed=0.15, effect=5), rng)
    return simulate.with_missing(drawn, rng, share=0.03)


def analysed(study, **changes):
    return mvcars.analyze(**study.arguments | changes)


@pytest.mark.parametrize("leaves", [2, 3, 40])
def test_the_tree_is_scipys(leaves):
    r = np.corrcoef(np.random.default_rng(leaves).normal(size=(leaves, 8)))
    order, tree = cluster(r)
    ours = np.column_stack([tree["merges"], tree["heights"], np.zeros(leaves - 1)])
    for row in ours:
        row[3] = sum(1 if node < leaves else ours[int(node) - leaves, 3] for node in row[:2])
    theirs = average(squareform(1 - r[order][:, order], checks=False))
    assert cophenet(ours) == pytest.approx(cophenet(theirs), abs=1e-4)


def test_identical_rows_are_clustered():
    assert sorted(cluster(np.ones((9, 9)))[0]) == list(range(9))


@pytest.mark.parametrize("features", [700, 12], ids=["more features", "more samples"])
def test_the_pattern_agrees_with_a_direct_calculation(study, features):
    primary = study.primary.dropna()[:features]
    result = analysed(study, primary=primary, normalize="robust")
    pattern, values = result.diagnostics["checks"]["primary"]["pattern"], result.normalized()
    _, sizes, axes = np.linalg.svd(values.sub(values.mean(axis=1), axis=0), full_matrices=False)
    assert pattern["components"]["shares"] == pytest.approx(sizes[:4] ** 2 / (sizes**2).sum(), abs=1e-4)
    assert np.abs(pattern["components"]["scores"]) == pytest.approx(
        np.abs(sizes[:4, None] * axes[:4]), abs=2e-3
    )
    correlations = pattern["correlations"]
    assert correlations["values"] == pytest.approx(
        values[correlations["samples"]].corr().to_numpy(), abs=2e-4
    )


def test_the_heatmap_holds_the_strongest_discoveries_as_z_scores(study):
    result = analysed(study)
    json.dumps(result.diagnostics, allow_nan=False)
    heatmap, values = result.diagnostics["heatmaps"][result.summary["name"]], result.normalized()
    assert set(values.index[heatmap["rows"]]) == set(result.discoveries().index[:50])
    shown = values.iloc[heatmap["rows"]][heatmap["samples"]]
    expected = shown.sub(shown.mean(axis=1), axis=0).div(shown.std(axis=1), axis=0)
    assert np.array(heatmap["z_scores"], float) == pytest.approx(expected.to_numpy(), abs=0.01, nan_ok=True)
    assert study.samples["condition"][heatmap["samples"][:10]].nunique() == 1
    assert result.diagnostics["checks"]["primary"]["missing"] == pytest.approx(values.isna().mean(), abs=1e-5)


def test_batches_are_removed_and_an_outlier_is_named(study):
    rng, batch = np.random.default_rng(1), np.arange(20) % 2
    primary = study.primary + rng.normal(size=(700, 1)) * batch
    primary["S07"] += rng.normal(scale=0.7, size=700)
    result = analysed(study, primary=primary, samples=study.samples.assign(plex=batch), batch="plex")
    checks = result.diagnostics["checks"]["primary"]
    before, after = (checks[each]["components"] for each in ("pattern", "pattern_without_batches"))
    assert abs(np.corrcoef(before["scores"][0], batch)[0, 1]) > 0.95
    assert abs(np.corrcoef(after["scores"][0], batch)[0, 1]) < 0.05
    assert after["outliers"][0] == "S07"


def test_matching_views_give_no_warning(study):
    result = analysed(study, auxiliary=-study.auxiliary)
    matching = result.diagnostics["checks"]["auxiliary"]["matching"]
    assert (matching["matched"], matching["opposed"], result.diagnostics["mismatches"]) == (20, True, [])


@pytest.mark.parametrize("block", [200, 10])
def test_shifted_columns_are_the_first_warning(study, monkeypatch, block):
    monkeypatch.setattr(identity, "BLOCK_SAMPLES", block)
    shifted = study.auxiliary.set_axis(np.roll(study.auxiliary.columns, 1), axis=1)
    assert "look mislabelled" in analysed(study, auxiliary=shifted).summary["warnings"][0]


def test_a_large_study_shows_an_even_choice_of_its_samples(study, monkeypatch):
    monkeypatch.setattr(sample_checks, "SHOWN_SAMPLES", 6)
    pattern = analysed(study).diagnostics["checks"]["primary"]["pattern"]
    shown = pd.Series(study.samples["condition"][pattern["correlations"]["samples"]])
    assert (shown.value_counts().tolist(), len(pattern["components"]["scores"][0])) == ([3, 3], 20)


def test_the_two_colon_tumours_that_do_not_match_their_rna_are_named(real_data):
    proteins, sheet, rna = (
        Source(name, real_data / "colon" / name) for name in ("proteins.tsv.gz", "samples.tsv", "rna.tsv.gz")
    )
    result = analyze_dataset(read_dataset(proteins, sheet, {"rna": rna}), mvcars.Options(reference="MSS"))
    assert "rna.tsv.gz: '09CO019', '05CO002'. " in result.summary["warnings"][0]


def test_weakly_matching_views_are_seldom_called_mislabelled_unless_they_are(real_data):
    """Fat's proteins and RNA hardly tell six rats of one sex apart, and both have strong common factors."""
    proteins, rna, sheet, parents = (
        pd.read_csv(real_data / f"studies/rat/{name}.tsv.gz", sep="\t", index_col=0)
        for name in ("matrix", "rna", "sheet", "parents")
    )

    def is_doubted(seed, shift):
        rats = sheet[sheet["has_rna"] & (sheet["sex"] == "Male")].sample(6, random_state=seed).index
        halves = pd.DataFrame({"condition": list("aaabbb")}, rats)
        view = rna[rats].set_axis(np.roll(rats, shift), axis=1)
        options = {"parents": parents["parent"], "reference": "a", "auxiliary_scale": "counts"}
        return bool(mvcars.analyze(proteins[rats], halves, view, **options).from_fit["mismatches"])

    assert sum(is_doubted(seed, 0) for seed in range(12)) <= 1
    assert sum(is_doubted(seed, 1) for seed in range(12)) >= 8
