"""What quantification programs write, in small copies and in the real files."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mvcars.analysis import analyze_dataset
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.options import Options, ReadOptions


@pytest.fixture
def linear(matrix):
    return np.exp2(matrix).round().fillna(0).astype(int)


def maxquant(linear):
    sets = [(linear * 2).add_prefix("Intensity "), linear.add_prefix("LFQ intensity ")]
    table = pd.concat(sets, axis=1).rename_axis("Protein IDs")
    return table.assign(**{"Gene names": "A;B", "Reverse": "", "Potential contaminant": ""})


def fragpipe(linear):
    table = pd.concat([(linear * 2).add_suffix(" Intensity"), linear.add_suffix(" MaxLFQ Intensity")], axis=1)
    return table.rename_axis("Protein").assign(**{"Protein ID": "P1", "Gene": "A;B"})


def diann(linear):
    table = linear.rename(columns="D:\\runs\\{}.raw".format).rename_axis("Protein.Group")
    return table.assign(**{"Protein.Names": "N", "Genes": "A;B", "N.Sequences": 3})


def spectronaut(linear):
    table = linear.replace(0, "Filtered").rename(columns="[1] {}.htrms.PG.Quantity".format)
    return table.rename_axis("PG.ProteinGroups").assign(**{"PG.Genes": "A;B"})


@pytest.mark.parametrize("rewrite", [str, lambda heading: heading.replace(" ", ".").replace("-", ".")])
@pytest.mark.parametrize(
    ("export", "program", "quantity"),
    [
        (maxquant, "MaxQuant", "LFQ intensity"),
        (fragpipe, "FragPipe", "MaxLFQ Intensity"),
        (diann, "DIA-NN", "PG.MaxLFQ"),
        (spectronaut, "Spectronaut", "PG.Quantity"),
    ],
)
def test_an_export_is_known_and_its_best_quantity_read(
    export, program, quantity, rewrite, linear, matrix, sheet, save, values_of
):
    table = export(linear).reset_index().rename(columns=rewrite)
    for given in (table, save(table.to_csv(sep="\t", index=False))):
        dataset = read_dataset(given, sheet)
        understood = dataset.understood["primary"]
        assert (understood["format"], understood["quantity"], understood["scale"]) == (
            program,
            quantity,
            "linear",
        )
        assert_frame_equal(values_of(dataset.primary), matrix, atol=1e-4)
        assert set(dataset.primary.annotations["gene"]) == {"A;B"}
        assert dataset.understood["warnings"] == []


def test_another_quantity_can_be_picked(linear, matrix, sheet, values_of, refusal):
    dataset = read_dataset(
        maxquant(linear), sheet, {"rna": matrix}, options=ReadOptions(quantity="intensity")
    )
    assert_frame_equal(values_of(dataset.primary), matrix + 1, atol=1e-4)
    assert dataset.understood["primary"]["other_quantities"] == ["LFQ intensity"]
    message = refusal(read_dataset, maxquant(linear), sheet, options=ReadOptions(quantity="iBAQ"))
    assert "Choose among 'LFQ intensity', 'Intensity'" in message


def test_a_sheet_may_give_an_exports_whole_headings(linear, sheet):
    dataset = read_dataset(maxquant(linear), sheet.add_prefix("Intensity ", axis=0))
    assert dataset.understood["primary"]["quantity"] == "Intensity"


def test_an_export_whose_values_were_logged_is_read_as_logs(matrix, sheet, values_of):
    logged = matrix.add_prefix("LFQ intensity ").rename_axis("Protein IDs")
    assert_frame_equal(values_of(read_dataset(logged, sheet).primary), matrix)


def test_decoys_and_contaminants_keep_their_rows_and_get_a_status(linear, sheet):
    table = maxquant(linear).rename({"G3": "CON__P02769"})
    table.loc["G1", ["Reverse", "Potential contaminant"]] = "+"
    table.loc["G2", "Potential contaminant"] = "+"
    result = analyze_dataset(read_dataset(table, sheet), Options(reference="control"))
    assert list(result.table["status"][:5]) == ["tested", "decoy", "contaminant", "contaminant", "tested"]
    assert result.table["q_value"][1:4].isna().all()


def test_maxquant_sites_are_named_by_position_and_find_their_proteins(linear, sheet):
    sites = pd.concat(
        [linear.add_prefix("Intensity "), linear.rename(columns="Intensity {}___1".format)], axis=1
    )
    sites = sites.reset_index(names="Protein").assign(
        **{"Amino acid": "S", "Position": 7, "Localization prob": 1}
    )
    dataset = read_dataset(sites, sheet, {"proteins": maxquant(linear)[::-1]})
    assert dataset.primary.features[1] == "G1_S7"
    assert dataset.auxiliaries["proteins"].parent_rows.tolist() == list(range(119, -1, -1))


def test_featurecounts_and_htseq_tables_are_counts(linear, sheet, save):
    counts = (linear // 10_000).rename({"G119": "__no_feature"})
    table = counts.rename(columns="bam/{}.sorted.bam".format).rename_axis("Geneid")
    table = table.assign(Chr="1;1", Start="5;90", End="50;99", Strand="+;+", Length=55)
    comment = '# Program:featureCounts v2.0.1; Command:"featureCounts" "-a" "genes.gtf"\n'
    dataset = read_dataset(save(comment + table.to_csv(sep="\t")), sheet)
    assert dataset.primary.counts
    np.testing.assert_array_equal(dataset.primary.values, counts)
    assert dataset.understood["primary"]["set_aside"] == {"not_a_feature": 1}


def real(folder, primary, sheet, auxiliary=None, parents=None):
    named = [{} if name is None else {"other": Source(name, folder / name)} for name in (auxiliary, parents)]
    return read_dataset(Source(primary, folder / primary), Source(sheet, folder / sheet), *named)


@pytest.mark.parametrize(
    ("file", "sheet", "features", "quantity"),
    [
        ("maxquant_proteinGroups.txt", "maxquant_samples.txt", 463, "LFQ intensity"),
        ("fragpipe_combined_protein.tsv", "maxquant_samples.txt", 453, "MaxLFQ Intensity"),
        ("diann_pg_matrix.tsv", "diann_samples.txt", 12_261, "PG.MaxLFQ"),
        ("spectronaut_report.tsv", "spectronaut_samples.txt", 200, "PG.Quantity"),
    ],
)
def test_real_exports_are_read_as_they_are(file, sheet, features, quantity, real_data):
    dataset = real(real_data / "exports", file, sheet)
    understood = dataset.understood["primary"]
    assert (understood["features"], understood["quantity"], understood["absent_samples"]) == (
        features,
        quantity,
        [],
    )
    raw = pd.read_csv(real_data / "exports" / file, sep="\t")[list(understood["matched_columns"])]
    np.testing.assert_allclose(dataset.primary.values, np.log2(raw.where(raw > 0)))


@pytest.mark.parametrize("file", ["maxquant_proteinGroups.txt", "fragpipe_combined_protein.tsv"])
def test_only_its_partners_outrank_the_bait_of_a_real_pull_down(file, real_data):
    dataset = real(real_data / "exports", file, "maxquant_samples.txt")
    result = analyze_dataset(dataset, Options(reference="RBC_ctrl", treatment="Adnp", normalize="none"))
    genes = list(result.discoveries()["gene"])
    # Chd4 and the HP1 proteins form a complex with it.
    assert set(genes[: genes.index("Adnp")]) <= {"Chd4", "Cbx1", "Cbx3"}


def test_few_discoveries_in_the_real_mixture_are_of_the_species_that_did_not_change(real_data):
    dataset = real(real_data / "exports", "diann_pg_matrix.tsv", "diann_samples.txt")
    found = analyze_dataset(dataset, Options(reference="A")).discoveries().index
    names = pd.read_csv(real_data / "exports/diann_pg_matrix.tsv", sep="\t", index_col=0)["Protein.Names"][
        found
    ]
    human, changed = names.str.contains("_HUMAN"), names.str.contains("_YEAST|_ECOLI")
    assert (changed & ~human).sum() > 1000
    assert human[human != changed].mean() <= 0.05


def test_the_colon_files_need_no_options(real_data):
    proteins = real(real_data / "colon", "proteins.tsv.gz", "samples.tsv", "rna.tsv.gz").understood
    assert proteins["primary"]["samples_by_condition"] == {"MSI-H": 22, "MSS": 73}
    rna = proteins["auxiliaries"]["other"]
    assert (rna["parents_matched"], rna["swapped_samples"]) == (7_572, [])
    files = "phosphosites.tsv.gz", "samples.tsv", "proteins.tsv.gz", "phosphosite_parents.tsv.gz"
    sites = real(real_data / "colon", *files).understood
    assert (sites["primary"]["features"], sites["primary"]["samples"]) == (31_339, 97)
    assert sites["auxiliaries"]["other"]["parents_matched"] / 31_339 == pytest.approx(0.78, abs=0.005)


def test_a_swap_among_the_colon_samples_is_flagged(real_data):
    proteins, sheet, rna = (
        pd.read_csv(real_data / "colon" / name, sep="\t", index_col=0)
        for name in ("proteins.tsv.gz", "samples.tsv", "rna.tsv.gz")
    )
    swapped = rna.rename(columns={"01CO005": "01CO006", "01CO006": "01CO005"})
    understood = read_dataset(proteins, sheet, {"rna": swapped}).understood
    assert understood["auxiliaries"]["rna"]["swapped_samples"] == [["01CO005", "01CO006"]]
