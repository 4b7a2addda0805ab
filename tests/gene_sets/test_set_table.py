"""What the table of gene sets says, and how features are matched to genes."""

import numpy as np
import pandas as pd
import pytest

import mvcars


def test_the_table(small):
    result = mvcars.analyze(**small)
    found, t = result.gene_sets, result.table["T"]
    assert (found.index.name, found.index[:2].tolist()) == ("set", ["rising", "falling"])
    assert found["direction"].iloc[:2].tolist() == ["up", "down"]
    assert found["discovery"].tolist() == [True] * 2 + [False] * 18
    assert found["p_value"].iloc[2:].is_monotonic_increasing
    assert (found["size"] == 20).all()

    falling, members = found.loc["falling"], t[small["gene_sets"]["falling"]].sort_values()
    error = t.std(ddof=0) * np.sqrt(380 / 399 / 20)
    assert falling["stands_out"] == pytest.approx((t.mean() - members.mean()) / error)
    assert falling["genes"].split(", ") == members.index.tolist()
    assert [*map(int, falling["gene_ranks"].split(", "))] == t.rank(ascending=False)[members.index].tolist()
    leading = falling["leading_features"].split(", ")
    assert leading == members.index[: len(leading)].tolist()
    assert members[leading].sum() <= members.clip(upper=0).sum() / 2 < members[leading[:-1]].sum()
    counts = {"sets": 20, "tested": 20, "discoveries": 2, "distinct": 2, "genes": 400}
    assert result.summary["gene_sets"] == counts | {"matched_by": "id", "strongest": ["rising", "falling"]}


def test_the_sets_leave_the_features_results_alone(small):
    without = mvcars.analyze(**small | {"gene_sets": None})
    pd.testing.assert_frame_equal(mvcars.analyze(**small).table, without.table)
    assert without.gene_sets is None


def test_each_comparison_has_its_own(small):
    result = mvcars.analyze(**small, comparisons={"on": "treated - control", "off": "control - treated"})
    on, off = (result.comparisons[name].gene_sets.loc["rising"] for name in ("on", "off"))
    assert (on["direction"], off["direction"]) == ("up", "down")
    assert on["p_value"] == pytest.approx(off["p_value"])


def test_sets_that_repeat_a_better_one_are_folded_into_it(small):
    sets = small["gene_sets"]
    sets |= {"part": sets["rising"][:12], "diluted": sets["rising"] + sets["still 40"]}
    found = mvcars.analyze(**small).gene_sets
    assert found.index[:2].tolist() == ["rising", "falling"]
    assert found["folded_into"].dropna().to_dict() == {"part": "rising", "diluted": "rising"}
    assert found["folded"].iloc[:4].tolist() == [2, 0, 0, 0]


def test_no_order_matters(small):
    sets = {name: genes[::-1] + genes[:3] for name, genes in reversed(small["gene_sets"].items())}
    turned = small | {"primary": small["primary"].iloc[::-1, ::-1], "gene_sets": sets}
    pd.testing.assert_frame_equal(
        mvcars.analyze(**turned).gene_sets, mvcars.analyze(**small).gene_sets, rtol=1e-4
    )


@pytest.fixture
def sites(small):
    """One site on each gene, but 60 on G40, all of which rise."""
    rng, values = np.random.default_rng(1), small["primary"]
    many = pd.DataFrame(rng.normal(20, 0.5, (60, 12)) + np.repeat([0, 3], 6), columns=values.columns)
    return pd.concat([values.drop("G40").rename("{}_S1".format), many.rename("G40_T{}".format)])


def test_one_protein_with_many_sites_cannot_carry_a_set(small, sites):
    result = mvcars.analyze(**small | {"primary": sites})
    assert result.summary["gene_sets"]["matched_by"] == "id without the site"
    assert result.gene_sets.loc["still 40", ["size", "discovery"]].tolist() == [20, False]
    assert result.gene_sets.loc["rising", "leading_features"].endswith("_S1")


@pytest.mark.parametrize("normalize", ["robust", "none"])
def test_nor_in_many_samples_where_its_change_alone_would_show_in_the_mean(normalize):
    sheet = pd.DataFrame({"condition": np.repeat(["a", "b"], 60)}).rename("s{}".format)
    values = np.random.default_rng(0).normal(20, 0.5, (200, 120))
    values[:6, 60:] += np.c_[[0.4, 0.4, 0.4, 0.4, 0.4, 5]]
    primary = pd.DataFrame(values, columns=sheet.index).rename("G{}".format)
    sets = dict(enumerate(np.split(primary.index.to_numpy(), 40)))
    found = mvcars.analyze(primary, sheet, reference="a", gene_sets=sets, normalize=normalize).gene_sets
    assert found.loc[["0", "1"], "discovery"].tolist() == [True, False]


def test_nor_a_set_that_lists_sites(small, sites):
    alone = sites.index[sites.index.str.startswith("G40_")].tolist()
    sets = {name: [f"{gene}_S1" for gene in genes] for name, genes in small["gene_sets"].items()}
    sets |= {"still 40": sets["still 40"] + alone, "alone": alone}
    found = mvcars.analyze(**small | {"primary": sites, "gene_sets": sets}).gene_sets
    assert found.loc["still 40", ["size", "discovery"]].tolist() == [20, False]
    assert "alone" not in found.index


def test_a_protein_group_counts_once(small):
    twins = [f"H{n}" for n in range(9)]
    primary = small["primary"].rename({"G0": ";".join(["unknown", *twins])})
    sets = small["gene_sets"] | {"twins": twins, "with others": twins + small["gene_sets"]["rising"]}
    found = mvcars.analyze(**small | {"primary": primary, "gene_sets": sets}).gene_sets
    assert ("twins" in found.index, found.loc["with others", "size"]) == (False, 20)


@pytest.mark.parametrize("matched_by", ["id", "gene", "parent in auxiliary"])
def test_genes_are_found_wherever_the_data_name_them(small, matched_by):
    values, expected = small["primary"], mvcars.analyze(**small).gene_sets
    hidden = values.rename("P0{}".format)
    given = {
        "id": {"primary": values.rename(str.lower)},
        "gene": {"primary": hidden.assign(gene=values.index)},
        "parent in auxiliary": {
            "primary": hidden,
            "auxiliary": values * 0 + np.random.default_rng(2).normal(10, 1, values.shape),
            "parents": dict(zip(hidden.index, values.index, strict=True)),
        },
    }
    result = mvcars.analyze(**small | given[matched_by])
    assert result.summary["inferred"]["gene_sets"]["matched_by"] == matched_by
    np.testing.assert_allclose(result.gene_sets["p_value"][:2], expected["p_value"][:2], rtol=0.1)
    assert result.gene_sets["size"].tolist() == [20] * 20


def test_entrez_ids_may_be_numbers(small):
    primary = small["primary"].set_axis(range(1000, 1400))
    sets = {"rising": np.r_[1000:1020, np.nan], "still": set(range(1100, 1120))}
    found = mvcars.analyze(**small | {"primary": primary, "gene_sets": sets}).gene_sets
    assert found[["size", "discovery"]].to_numpy().tolist() == [[20, True], [20, False]]


def test_row_numbers_are_no_entrez_ids(small):
    primary = small["primary"].assign(gene=small["primary"].index).set_axis(range(1, 401))
    with pytest.raises(mvcars.InputError, match="match 0 of 400"):
        mvcars.analyze(**small | {"primary": primary, "gene_sets": {"a": range(1, 30)}})


def test_genes_that_are_named_like_sites_stay_apart(small):
    names = {f"G{n}": f"H2-T{n}" for n in range(20)}
    given = {"primary": small["primary"].rename(names), "gene_sets": {"MHC": names.values()}}
    assert mvcars.analyze(**small | given).gene_sets.loc["MHC", "size"] == 20


def test_rolled_up_rows_count_as_their_protein(small, sites):
    primary = sites.assign(protein=sites.index.str.partition("_").get_level_values(0))
    result = mvcars.analyze(**small | {"primary": primary}, rollup="protein")
    assert result.summary["gene_sets"]["strongest"] == ["rising", "falling"]
    assert set(result.gene_sets.loc["rising", "leading_features"].split(", ")) < set(result.table.index)


def test_a_single_set_in_very_few_samples(small):
    samples = [0, 1, 6, 7]
    few = {"primary": small["primary"].iloc[:, samples], "samples": small["samples"].iloc[samples]}
    found = mvcars.analyze(**small | few | {"gene_sets": {"rising": small["gene_sets"]["rising"]}}).gene_sets
    assert 0 < found.loc["rising", "p_value"] < 0.1


def test_features_that_were_not_tested_do_not_count(small):
    small["primary"].iloc[:4, 6:] = np.nan
    small["primary"].iloc[4:6, 2:6] = np.nan
    assert mvcars.analyze(**small).gene_sets.loc["rising", "size"] == 16
    assert mvcars.analyze(**small, min_values=3).gene_sets.loc["rising", "size"] == 14


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"gene_sets": {"a": ["G1", *(f"ENSG{n}" for n in range(99))]}}, "match 1 of 400.*'ENSG0'.*'G0'"),
        ({"min_set_size": 21}, "No gene set has 21 genes.*The most is 20.*'G0'"),
        ({"gene_sets": {"a": "G1 G2"}}, "are a str. Give them as a list"),
        ({"gene_sets": {}}, "no set with any gene"),
        ({"gene_sets": [["G1"]]}, "This is a list"),
        ({"gene_sets": "absent.gmt"}, "absent.gmt.*no such file"),
        ({"gene_set_library": "go"}, "Give the GMT file as gene_sets"),
    ],
)
def test_sets_that_cannot_be_used_are_refused(small, given, words):
    with pytest.raises(mvcars.InputError, match=words):
        mvcars.analyze(**small | given)
