"""Made-up tables with the whole headings that the programs' manuals and real files have."""

import numpy as np
import pandas as pd
import pytest

from mvcars.inputs.read import implied_sheet, read_dataset
from mvcars.model.options import ReadOptions

IDS = [f"P{row}" for row in range(120)]
PARTS = ("___1", "___2", "___3")


@pytest.fixture
def linear(matrix):
    return np.exp2(matrix).fillna(0).reset_index(drop=True)


def table(columns, *blocks):
    """`blocks` are headings with a place for the sample, and the values under them."""
    named = (values.rename(columns=heading.format) for heading, values in blocks)
    return pd.concat([pd.DataFrame(columns, range(120)), *named], axis=1)


def tsv(frame):
    return frame.to_csv(sep="\t", index=False)


def lines(*rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def statuses(dataset):
    return {status: rows.tolist() for status, rows in dataset.primary.set_aside.items()}


def in_row(row, odd, usual):
    return [odd if at == row else usual for at in range(120)]


def silac_sites(v, whole=("",)):
    ratios = [f"Ratio H/L{kind} {{}}{part}" for kind in ("", " normalized") for part in (*whole, *PARTS)]
    about = ("unmod. pep.", "localized", "nmods", "variability [%]", "count", "iso-count", "type")
    totals = [f"Ratio H/L{each}" for each in ("", *PARTS, " normalized", *(f" normalized{p}" for p in PARTS))]
    site = {"Proteins": IDS, "Protein": IDS, "Localization prob": 0.9, "Amino acid": "S", "Position": 7}
    return table(
        site | dict.fromkeys([*totals, *(f"Ratio H/L {each}" for each in about)], 1.5),
        *((heading, v if heading == "Ratio H/L normalized {}" else v * 3) for heading in ratios),
        *((f"Ratio H/L {each} {{}}", v * 5) for each in about),
        *((f"{each} {{}}", v * 7) for each in ("Occupancy L", "Intensity", "Intensity L", "Intensity H")),
    )


def discoverer_groups(v):
    columns = {"Checked": False, "Master": "Master Protein", "Accession": IDS, "# Peptides": 3}
    others = ((f"Abundances (Grouped) {each}: {{}}", v * 3) for each in ("CV [%]", "Count"))
    return table(columns | {"Abundance Ratio: (a) / (b)": 1.5}, ("Abundances (Grouped): {}", v), *others)


# The table, from its values; and its format, the kind of its rows, and its first id and protein.
LAYOUTS = {
    "SILAC sites": (silac_sites, ("MaxQuant", "sites", "P0_S7", "P0")),
    "TMT before MaxQuant 1.6": (
        lambda v: table(
            {"Protein IDs": IDS}, ("Reporter intensity {}", v), ("Reporter intensity not corrected {}", v * 3)
        ),
        ("MaxQuant", "proteins", "P0", None),
    ),
    "FragPipe's peptides": (
        lambda v: table(
            {"Sequence": IDS, "Protein": "sp|A|B", "Protein ID": "A"},
            ("{} Spectral Count", v * 0 + 1),
            ("{} Intensity", v),
        ),
        ("FragPipe", "peptides", "P0", "A"),
    ),
    "FragPipe's sites": (
        lambda v: table(
            {"Index": IDS, "Protein": "sp|A|B", "Protein ID": "A", "Best Localization Probability": 0.9},
            ("{} Localization Probability", v * 0),
            ("{} Intensity", v * 3),
            ("{} MaxLFQ Intensity", v),
        ),
        ("FragPipe", "sites", "P0", "A"),
    ),
    "FragPipe's DIA sites": (
        lambda v: table(
            {"Index": IDS, "Gene": "G", "ProteinID": "A", "Multiplicity": 1, "Best Localization": 0.9},
            ("D:\\raw\\{}_uncalibrated.mzML", v),
        ),
        ("FragPipe", "sites", "P0", "A"),
    ),
    "DIA-NN's genes": (
        lambda v: table({"Genes": IDS, "N.Sequences": 4, "N.Proteotypic.Sequences": 3}, ("/raw/{}.d", v)),
        ("DIA-NN", "genes", "P0", None),
    ),
    "Proteome Discoverer's groups": (discoverer_groups, ("Proteome Discoverer", "proteins", "P0", None)),
    "Proline's ions": (
        lambda v: table(
            {"sequence": IDS, "modifications": "", "master_quant_peptide_ion_charge": 2}
            | {"protein_set_id": 7, "samesets_accessions": "A"},
            ("psm_count_{}", v * 0 + 1),
            ("raw_abundance_{}", v * 3),
            ("abundance_{}", v),
        ),
        ("Proline", "peptides", "P0_2", "A"),
    ),
    "Spectronaut's sites without their key": (
        lambda v: table(
            {"PTM.ProteinId": "B", "PTM.SiteAA": "S", "PTM.SiteLocation": range(120), "PTM.Multiplicity": 2},
            ("[1] {}.raw.PTM.Quantity", v),
        ),
        ("Spectronaut", "sites", "B_S0_M2", "B"),
    ),
    "Spectronaut's sites": (
        lambda v: table(
            {"PG.ProteinGroups": "A;B", "PTM.ProteinId": "B", "PTM.CollapseKey": IDS, "PTM.SiteLocation": 7},
            ("[1] {}.raw.PTM.SiteProbability", (v * 0 + 0.9).where(v > 0, "Filtered")),
            ("[1] {}.raw.PTM.Quantity", v.where(v > 0, "Filtered")),
        ),
        ("Spectronaut", "sites", "P0", "B"),
    ),
}


@pytest.mark.parametrize("kind", LAYOUTS)
def test_the_samples_are_found_among_all_of_a_programs_columns(kind, linear, matrix, sheet, save):
    write, expected = LAYOUTS[kind]
    source = save(tsv(write(linear)))
    dataset = read_dataset(source, sheet)
    view, read = dataset.primary, dataset.understood["primary"]
    protein = view.annotations["protein"][0] if "protein" in view.annotations else None
    assert (read["format"], read["rows"], view.features[0], protein) == expected
    np.testing.assert_allclose(view.values, matrix)
    assert (dataset.understood["warnings"], statuses(dataset)) == ([], {})
    assert list(implied_sheet(source).index) == list(sheet.index)


def test_silac_channels_can_be_the_samples(linear, matrix):
    light, heavy = (linear.iloc[:, at : at + 3].set_axis(["e1", "e2", "e3"], axis=1) for at in (0, 3))
    blocks = ("Ratio H/L {}", heavy / light.max()), ("Intensity L {}", light), ("Intensity H {}", heavy)
    channels = pd.DataFrame({"condition": [*"aaabbb"]}, [f"{c} {e}" for c in "LH" for e in light])
    dataset = read_dataset(table({"Protein IDs": IDS}, *blocks), channels)
    np.testing.assert_allclose(dataset.primary.values, matrix)
    only_light = read_dataset(table({"Protein IDs": IDS}, *blocks), channels[:3])
    np.testing.assert_allclose(only_light.primary.values, matrix.iloc[:, :3])


def test_silac_ratios_are_not_summed_or_taken_for_logs(linear, matrix, sheet, refusal):
    assert "ambiguous" in refusal(read_dataset, silac_sites(linear, whole=()), sheet)
    ratios = matrix.reset_index(drop=True).fillna(22) / 6
    dataset = read_dataset(table({"Protein IDs": IDS}, ("Ratio H/L {}", ratios)), sheet)
    np.testing.assert_allclose(dataset.primary.values, np.log2(ratios))


def test_an_unknown_programs_sites_keep_their_residue_and_position(linear, sheet, save):
    sites = {"Protein": np.repeat(IDS[:40], 3), "Residue": "T", "Position": range(120)}
    dataset = read_dataset(save(tsv(table(sites, ("{}", linear)))), sheet, {"proteins": linear.set_axis(IDS)})
    assert list(dataset.primary.features[2:4]) == ["P0_T2", "P1_T3"]
    assert list(dataset.auxiliaries["proteins"].parent_rows[2:4]) == [0, 1]
    assert dataset.understood["warnings"] == []


def test_maxquants_experimental_design_is_a_sheet(linear, sheet):
    design = pd.concat([sheet.assign(Name=sheet.index + f"_{n}", Fraction=n) for n in (1, 2)])
    design = design.rename_axis("Experiment").reset_index()
    dataset = read_dataset(table({"Protein IDs": IDS}, ("LFQ intensity {}", linear)), design)
    assert dataset.sheet.to_dict() == sheet.to_dict()


def test_a_channel_that_is_in_two_plexes_is_ambiguous(linear, sheet, refusal):
    frame = table({"Accession": IDS}, *((f"Abundance: F{n}: {{}}, Sample", linear) for n in (1, 2)))
    assert "ambiguous: 'Abundance: F1: c-1, Sample', 'Abundance: F2" in refusal(read_dataset, frame, sheet)


def test_a_spectronaut_report_with_no_known_id_is_refused_by_name(sheet, refusal):
    report = pd.DataFrame({"R.FileName": "c-1", "EG.StrippedSequence": IDS, "FG.Quantity": 500.5})
    assert "Export it with EG.PrecursorId" in refusal(read_dataset, report, sheet)


def test_fragpipes_totals_are_no_samples(linear, matrix, sheet):
    totals = dict.fromkeys(["Total Intensity", "Unique Intensity", "Razor Intensity"], 1e9)
    frame = table({"Protein": IDS, "Protein ID": IDS} | totals, ("{}", linear))
    np.testing.assert_allclose(read_dataset(frame, sheet).primary.values, matrix)


def test_fragpipes_poorly_localised_dia_sites_are_set_aside(linear, sheet):
    frame = LAYOUTS["FragPipe's DIA sites"][0](linear).assign(**{"Best Localization": in_row(3, 0.5, 0.9)})
    assert statuses(read_dataset(frame, sheet)) == {"poorly_localized": [3]}


def test_an_ion_that_is_written_for_each_of_its_spectra_counts_once(linear, sheet):
    ions = LAYOUTS["Proline's ions"][0](linear)
    ions = pd.concat([ions, ions.iloc[[20, 5]], ions.iloc[[6]].assign(sequence="P5")], ignore_index=True)
    ions.loc[7, "samesets_accessions"] = "###REV###A"
    assert statuses(read_dataset(ions, sheet)) == {"decoy": [7], "duplicate": [120, 121]}


def test_progenesis_ions_that_were_never_identified_are_set_aside(linear, matrix, sheet, save):
    columns = {
        "#": range(120),
        "Charge": 2,
        "Sequence": ["", *IDS[1:]],
        "Modifications": "",
        "Accession": "A",
    }
    titles = ",,,,,Normalized abundance,,,,,,Raw abundance,,,,,,Spectral counts,,,,,\n,,,,," + "a,,,b,,," * 3
    body = table(columns, ("{}", linear), ("{}", linear * 2), ("{}", linear * 0)).to_csv(index=False)
    dataset = read_dataset(save(f"{titles[:-1]}\n{body}"), sheet)
    np.testing.assert_allclose(dataset.primary.values, matrix)
    assert (dataset.primary.features[1], statuses(dataset)) == ("P1_2", {"not_a_feature": [0]})


def test_spectronauts_stand_in_for_no_signal_is_missing(linear, sheet):
    linear.iloc[:2, 0] = 1, 30
    frame = table({"EG.PrecursorId": IDS}, ("[1] {}.raw.EG.TotalQuantity (Settings)", linear))
    np.testing.assert_allclose(read_dataset(frame, sheet).primary.values[:2, 0], [np.nan, np.log2(30)])


def long_rows(values):
    return (
        values.rename("P{}".format).rename_axis("id").melt(ignore_index=False, var_name="run").reset_index()
    )


def test_spectronauts_fractions_are_one_sample(linear, matrix):
    rows = long_rows(linear)
    report = pd.concat(
        pd.DataFrame(
            {"R.Condition": rows.run.str[0], "R.FileName": rows.run + f"_f{n}", "R.Fraction": n}
            | {"R.Replicate": rows.run.str[-1], "EG.PrecursorId": rows.id, "FG.Quantity": rows.value * share}
        )
        for n, share in ((1, 0.25), (2, 0.75))
    )
    view = read_dataset(report, None).primary
    assert view.samples == ("c_1", "c_2", "c_3", "t_1", "t_2", "t_3")
    np.testing.assert_allclose(view.values, matrix)


def test_two_modifications_of_one_residue_are_two_of_spectronauts_sites(linear, sheet):
    rows = long_rows(linear)
    columns = {
        "R.FileName": rows.run,
        "PTM.CollapseKey": rows.id.replace("P1", "P0"),
        "PTM.Quantity": rows.value,
    }
    report = pd.DataFrame(columns | {"PTM.ModificationTitle": np.where(rows.id == "P1", "GlyGly", "Acetyl")})
    assert list(read_dataset(report, sheet).primary.features[:3]) == ["P0_Acetyl", "P0_GlyGly", "P2"]


def test_olinks_failed_samples_and_excluded_assays_are_left_out(matrix, sheet):
    rows = long_rows(matrix.reset_index(drop=True))
    report = pd.DataFrame(
        {"SampleID": rows.run, "OID": "OID" + rows.id, "UniProt": "A_B", "Assay": rows.id, "Count": 900}
        | {"NPX": rows.value, "QC_Warning": np.where(rows.index == 120, "FAIL", "WARN")}
        | {"Normalization": np.where(rows.id == "P119", "EXCLUDED", "Plate control")}
    )
    view = read_dataset(report, sheet).primary
    matrix.iloc[0, 1] = np.nan
    np.testing.assert_array_equal(view.values, matrix[:-1])
    assert view.annotations["protein"][0] == "A;B"


def test_olinks_concentrations_are_not_taken_for_npx(matrix, sheet, save, refusal):
    top = [["project"], ["Quantified data"], ["Assay", *IDS], ["OlinkID", *IDS], ["Unit", *["pg/mL"] * 120]]
    text = lines(*top, [], *([sample, *values] for sample, values in matrix.items()))
    assert "Export the NPX values" in refusal(read_dataset, save(text), sheet)


def test_a_two_colour_series_keeps_its_channels_apart(matrix, sheet, save):
    head = lines(
        ["!Series_title", '"A "quoted" study"'],
        ["!Sample_characteristics_ch1", *(f'"group: {each}"' for each in sheet.condition)],
        ["!Sample_characteristics_ch1", *['"liver"'] * 6],
        ["!Sample_characteristics_ch2", *['"group: pool"'] * 6],
        ["!series_matrix_table_begin"],
    )
    body = matrix.rename({"G2": "AFFX-BioB-5_at"}).rename_axis("ID_REF").to_csv(sep="\t", na_rep="null")
    dataset = read_dataset(save(head + body + "!series_matrix_table_end\n"), None)
    assert dataset.sheet.iloc[0].to_dict() == {
        "group": "control",
        "characteristics": "liver",
        "group (ch2)": "pool",
    }
    assert statuses(dataset) == {"not_a_feature": [2]}


def test_intensities_less_their_background_are_not_taken_for_logs(matrix, sheet, refusal):
    signal = np.exp2(matrix - 17)
    assert "Set scale" in refusal(read_dataset, signal - 0.9 * signal.median(axis=None), sheet)


def test_diann_sites_by_precursor_are_refused_by_name(sheet, refusal):
    report = pd.DataFrame({"Run": "c-1", "Precursor.Id": IDS, "Protein": "A", "Residue": "S", "Site": 3})
    assert "phosphosites_90" in refusal(read_dataset, report.assign(Probability=0.9), sheet)


@pytest.mark.parametrize("ids", [("gene_id", "gene_name"), ("tx", "gene_id")])
def test_nf_cores_counts_and_tpm_are_told_apart(ids, sheet, save):
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(np.exp(rng.normal(4, 2.5, (120, 1))), (120, 6)), columns=sheet.index)
    counts = counts + (np.arange(120) % 2)[:, None] * rng.random(counts.shape).round(3)
    for values, scale in ((counts, "counts"), (counts / counts.sum() * 1e6, "linear")):
        dataset = read_dataset(save(tsv(table({ids[0]: IDS, ids[1]: "G"}, ("{}", values)))), sheet)
        read = dataset.understood["primary"]
        assert (read["format"], read["id_column"], read["scale"]) == ("nf-core/rnaseq", ids[0], scale)


def test_a_row_of_totals_is_no_column_of_the_sheet(matrix, save):
    matrix.loc["Total"] = matrix.sum()
    dataset = read_dataset(save(matrix.to_csv()), None, options=ReadOptions(scale="log"))
    assert (list(dataset.sheet), len(dataset.primary.features)) == ([], 120)
