"""Each program's ids, quantities and marks, and the formats that frame their tables."""

from types import SimpleNamespace

import h5py
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import sparse

import mvcars
from mvcars.inputs.read import implied_sheet, read_dataset
from mvcars.model.options import ReadOptions


@pytest.fixture
def linear(matrix):
    return np.exp2(matrix).fillna(0).reset_index(drop=True)


def beside(columns, *blocks):
    return pd.concat([pd.DataFrame(columns, range(120)), *blocks], axis=1)


def named(values, heading):
    return values.rename(columns=heading.format)


IDS = [f"P{row}" for row in range(120)]
SITE = {"Protein": IDS, "Localization prob": 0.9, "Amino acid": "S", "Position": 7}
# The table, from its values; its first row's id and protein; and the quantity that is read.
TABLES = {
    "MaxQuant's TMT sites": (
        lambda v: beside(
            SITE,
            *(
                named(v * share, f"Reporter intensity corrected {{}}___{n}")
                for n, share in ((1, 0.75), (2, 0.25), (3, 0))
            ),
        ),
        ("P0_S7", "P0", "Reporter intensity corrected"),
    ),
    "MaxQuant's SILAC": (
        lambda v: beside(
            {"Protein IDs": IDS, "Ratio H/L normalized": 1.5},
            *(named(v * 3, f"{each} {{}}") for each in ("Ratio H/L", "Ratio H/L count", "Intensity")),
            named(v, "Ratio H/L normalized {}"),
        ),
        ("P0", None, "Ratio H/L normalized"),
    ),
    "MaxQuant's peptides": (
        lambda v: beside(
            {"Sequence": IDS, "Proteins": "A;B", "Leading razor protein": "B"}, named(v, "Intensity {}")
        ),
        ("P0", "B", "Intensity"),
    ),
    "FragPipe's ions": (
        lambda v: beside(
            {"Modified Sequence": IDS, "Charge": 2, "Protein ID": "A"}, named(v, "{} Intensity")
        ),
        ("P0_2", "A", "Intensity"),
    ),
    "DIA-NN's sites": (
        lambda v: beside(
            {"Protein": IDS, "Protein.Names": "N", "Residue": "T", "Site": 9},
            named(v, "/d/{}_uncalibrated.mzML"),
        ),
        ("P0_T9", "P0", None),
    ),
    "Spectronaut's sites": (
        lambda v: beside({"PTM.ProteinId": "A", "PTM.CollapseKey": IDS}, named(v, "[1] {}.raw.PTM.Quantity")),
        ("P0", "A", "PTM.Quantity"),
    ),
    "Proteome Discoverer": (
        lambda v: beside(
            {"Proteins Unique Sequence ID": range(120), "Checked": False, "Accession": IDS},
            *(named(v * 3, f"{each}: F1: {{}}, Sample") for each in ("Abundance", "Abundances Count")),
            named(v, "Abundances (Normalized): F1: {}, Sample"),
        ),
        ("P0", None, "Abundances (Normalized)"),
    ),
    "Proline": (
        lambda v: beside(
            {"protein_set_id": range(120), "accession": IDS},
            named(v * 3, "raw_abundance_{}.mzDB"),
            named(v, "abundance_{}.mzDB"),
        ),
        ("P0", None, "abundance"),
    ),
    "a panel and numbers before the names": (
        lambda v: beside({"row_id": range(7, 127), "panel": "A", "name": IDS}, v),
        ("P0", None, None),
    ),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_programs_table_has_its_ids_and_its_best_quantity(kind, linear, matrix, sheet, save):
    table, expected = TABLES[kind]
    source = save(table(linear).to_csv(sep="\t", index=False))
    dataset = read_dataset(source, sheet)
    view, understood = dataset.primary, dataset.understood
    protein = view.annotations["protein"][0] if "protein" in view.annotations else None
    assert (view.features[0], protein, understood["primary"]["quantity"]) == expected
    np.testing.assert_allclose(view.values, matrix)
    assert understood["warnings"] == []
    implied = implied_sheet(source)
    assert len(implied) == 6
    np.testing.assert_allclose(read_dataset(source, implied).primary.values, matrix)


def test_silac_ratios_near_one_are_linear(matrix, sheet):
    logs = matrix.sub(matrix.mean(axis=1), axis=0)
    table = named(np.exp2(logs), "Ratio H/L normalized {}").rename_axis("Protein IDs")
    np.testing.assert_allclose(read_dataset(table, sheet).primary.values, logs, atol=1e-12)


def test_blocks_under_titles_are_quantities(linear, matrix, sheet, save):
    body = beside({"Accession": IDS}, linear, linear * 2).to_csv(index=False)
    source = save(",Normalized abundance,,,,,,Raw abundance,,,,,\n,a,,,b,,,a,,,b,,\n" + body)
    for quantity, shift in ((None, 0), ("abundance", 0), ("raw abundance", 1)):
        dataset = read_dataset(source, sheet, options=ReadOptions(quantity=quantity))
        np.testing.assert_allclose(dataset.primary.values, matrix + shift)


@pytest.mark.parametrize(
    ("heading", "usual", "marked", "status"),
    [
        ("Decoy", "", "+", "decoy"),
        ("EG.IsDecoy", False, True, "decoy"),
        ("Contaminant", "False", "True", "contaminant"),
        ("Protein", "sp|P1|ACON_HUMAN", "sp|cRAP_P1|X", "contaminant"),
        ("Protein", "P1;P2", "P1;Cont_P2", "contaminant"),
        ("Protein", "P1;REV__P2", "REV__P2;REV__P3", "decoy"),
        ("Protein", "sp|P1|REV_HV1H2", "rev_sp|P1|X", "decoy"),
        ("Localization prob", 0.75, 0.74, "poorly_localized"),
        ("[2] a.PTM.SiteProbability", 0.99, 0.5, "poorly_localized"),
    ],
)
def test_a_mark_gives_a_status_wherever_it_stands(heading, usual, marked, status, matrix, sheet):
    table = matrix.assign(**{heading: [marked if row == 4 else usual for row in range(120)]})
    aside = read_dataset(table, sheet).primary.set_aside
    assert {name: rows.tolist() for name, rows in aside.items()} == {status: [4]}


def test_a_contaminant_that_is_a_minor_member_of_maxquants_group_does_not_mark_it(linear, sheet):
    ids = {
        "Protein IDs": ["A;CON__B", "C;CON__D", *IDS[2:]],
        "Majority protein IDs": ["A", "C;CON__D", *IDS[2:]],
    }
    aside = read_dataset(beside(ids, named(linear, "Intensity {}")), sheet).primary.set_aside
    assert aside["contaminant"].tolist() == [1]


def test_peptide_counts_become_a_fact_unless_the_user_has_them(linear, sheet):
    table = beside(
        {"Protein IDs": IDS, "Peptides": range(120), "Peptides c-1": 1}, named(linear, "Intensity {}")
    )
    assert read_dataset(table, sheet).feature_data["peptides"].tolist() == list(range(120))
    own = read_dataset(table, sheet, feature_data=pd.DataFrame({"Peptides": 2}, IDS)).feature_data
    assert {name: set(values) for name, values in own.items()} == {"Peptides": {2}}


@pytest.mark.parametrize("date", ["2024-03-01", "2-Sep", "Mar-01", "01/03/2024"])
def test_genes_that_became_dates_get_a_warning(date, matrix, sheet):
    [warning] = read_dataset(matrix.rename({"G1": date, "G2": "MARCH1", "G3": "Sept2"}), sheet).understood[
        "warnings"
    ]
    assert f"dates in place of 1 name ('{date}'). Excel" in warning


def lines(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def test_olinks_wide_table(matrix, sheet, save, values_of, refusal):
    assays = ["IL6", "IL6", *matrix.index[2:]]
    text = lines(
        ["project", "version 1"],
        ["NPX data"],
        ["Panel", *["Inflammation"] * 121],
        ["Assay", *assays, "Plate ID"],
        ["Uniprot ID", *IDS, ""],
        ["OlinkID", *(f"OID{n}" for n in range(120)), ""],
        [],
        *([sample, *values, "plate 1"] for sample, values in matrix.items()),
        [],
        ["LOD", *[0.5] * 120, ""],
    )
    dataset = read_dataset(save("\t" + text.replace("\n", "\n\t")), sheet)
    assert list(dataset.primary.features[:3]) == ["IL6_OID0", "IL6_OID1", "G2"]
    np.testing.assert_array_equal(values_of(dataset.primary), matrix)
    assert dataset.understood["warnings"] == []
    assert "Export the NPX values" in refusal(read_dataset, save(text.replace("NPX data", "Ct data")), sheet)


def test_somascans_adat_holds_its_own_sheet(linear, matrix, sheet, save, values_of, refusal):
    text = "^HEADER\n!Version\t1.2\n^COL_DATA\n!Name\tSeqId\tTarget\tType\n^TABLE_BEGIN\n" + lines(
        ["", "", "SeqId", *(f"{n}-1" for n in range(120))],
        ["", "", "Target", *matrix.index],
        ["", "", "Type", "Spuriomer", *["Protein"] * 119],
        ["Group", "SampleId", *[""] * 121],
        *([sheet.condition[sample], sample, "", *values] for sample, values in linear.items()),
    )
    dataset = read_dataset(save(text), save(text))
    assert_frame_equal(values_of(dataset.primary), matrix)
    assert list(dataset.sheet["Group"]) == list(sheet.condition)
    assert dataset.understood["primary"]["set_aside"] == {"not_a_feature": 1}
    assert "row 15: The row has" in refusal(read_dataset, save(text[:-200]), sheet)


def test_a_series_matrix_holds_its_own_sheet(matrix, sheet, save, values_of, refusal):
    head = lines(
        ["!Series_title", '"A study, in tabs"'],
        ["!Sample_characteristics_ch1", *(f'"group: {each}"' for each in sheet.condition)],
        ["!series_matrix_table_begin"],
    )
    body, end = matrix.rename_axis("ID_REF").to_csv(sep="\t"), "!series_matrix_table_end\n"
    dataset = read_dataset(save(head + body + end), None)
    assert_frame_equal(values_of(dataset.primary), matrix)
    assert list(dataset.sheet["group"]) == list(sheet.condition)
    assert "cut short" in refusal(read_dataset, save(head + body), sheet)
    assert "supplementary files" in refusal(
        read_dataset, save(head + body.split("\n")[0] + "\n" + end), sheet
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("COM\tnote\nMTD\tmzTab-version\t1.0.0\n", "format mzTab"),
        ('<?xml version="1.0"?>\n<MzIdentML id="">', "mzIdentML"),
        ("Name\tLength\tEffectiveLength\tTPM\tNumReads\nT1\t9\t8\t1.5\t3\n", "salmon.merged.gene_counts.tsv"),
        (
            "Modified sequence\tProteins\tRaw file\tCharge\tIntensity\n_AK_\tP1\tc-1\t2\t5\n",
            "proteinGroups.txt",
        ),
        ("ProteinName,PeptideSequence,Run,Channel,Mixture,Intensity\nP,AK,r,126,m,5\n", "TMT channels"),
    ],
)
def test_a_known_format_that_is_not_read_is_refused_by_name(content, words, sheet, save, refusal):
    assert words in refusal(read_dataset, save(content), sheet)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_an_anndata_is_a_view_and_a_sheet(stored, matrix, sheet):
    matrix = matrix.fillna(20)
    var = pd.DataFrame({"gene": pd.Categorical(IDS)}, matrix.index)
    data = SimpleNamespace(X=stored(matrix.T.to_numpy()), obs=sheet, var=var, layers={})
    expected = mvcars.analyze(matrix.assign(gene=IDS), sheet, reference="control").table
    assert_frame_equal(mvcars.analyze(data, reference="control").table, expected)


def h5ad(matrix, sheet, change=lambda file: None):
    def write(path):
        with h5py.File(path, "w") as file:
            file["X"] = matrix.T
            counts = sparse.csr_array(np.exp2(matrix.T - 14).round().fillna(0))
            layer = file.create_group("layers/counts")
            layer.update({part: getattr(counts, part) for part in ("data", "indices", "indptr")})
            layer.attrs.update({"shape": counts.shape, "encoding-type": "csr_matrix"})
            file["var/_index"], file["obs/_index"] = list(matrix.index), list(sheet.index)
            file["obs/condition/codes"] = [0, 0, 0, 1, 1, -1]
            file["obs/condition/categories"] = ["control", "treated"]
            for name, columns in (("obs", ["condition"]), ("var", [])):
                file[name].attrs.update({"_index": "_index", "column-order": columns})
            change(file)

    return write


def test_an_h5ad_file_offers_its_layers_and_reads_no_other_file(matrix, sheet, save, values_of, refusal):
    source = save(h5ad(matrix, sheet))
    dataset = read_dataset(source, source)
    assert_frame_equal(values_of(dataset.primary), matrix)
    assert list(dataset.sheet["condition"]) == [*sheet.condition[:5], None]
    counts = read_dataset(source, sheet, options=ReadOptions(quantity="counts")).primary
    assert counts.counts
    np.testing.assert_array_equal(counts.values, np.exp2(matrix - 14).round().fillna(0))

    def link(file):
        del file["X"]
        file["X"] = h5py.ExternalLink(str(source.path), "X")

    assert "is a link" in refusal(read_dataset, save(h5ad(matrix, sheet, link)), sheet)
