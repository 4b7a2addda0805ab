"""The values of each real export, against a few lines of pandas."""

import gzip

import numpy as np
import pandas as pd
import pytest

from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.model.options import ReadOptions


@pytest.fixture
def read(real_data):
    def dataset(file, sheet=None, **options):
        primary, samples = (name and Source(name, real_data / "exports" / name) for name in (file, sheet))
        return read_dataset(primary, samples, options=ReadOptions(**options))

    return dataset


@pytest.fixture
def raw(real_data):
    return lambda file, sep="\t": pd.read_csv(real_data / "exports" / file, sep=sep)


def assert_logs_of(view, linear):
    np.testing.assert_allclose(view.values, np.log2(linear.where(linear > 0)))


@pytest.mark.parametrize(
    ("rows", "quantity"), [("Precursor.Id", "Precursor.Normalised"), ("Protein.Group", "PG.MaxLFQ")]
)
def test_dia_nns_report(rows, quantity, read, raw):
    view, report = (
        read("diann_report.tsv.gz", "diann_samples.txt", quantity=quantity).primary,
        raw("diann_report.tsv.gz"),
    )
    kept = report[(report[["Q.Value", "Global.Q.Value", "Global.PG.Q.Value"]] <= 0.01).all(axis=1)]
    wide = kept.pivot_table(quantity, rows, "Run", "first", dropna=False)
    assert sorted(view.features) == list(wide.index)
    assert_logs_of(view, wide.loc[view.features, list(view.samples)])


def test_the_msstats_format(read, raw):
    dataset, report = read("msstats_format.csv.gz"), raw("msstats_format.csv.gz", ",")
    report["id"] = report.PeptideSequence + "_" + report.PrecursorCharge.astype(str)
    view = dataset.primary
    assert_logs_of(
        view,
        report.pivot(index="id", columns="Run", values="Intensity").loc[view.features, list(view.samples)],
    )
    assert dataset.sheet["Condition"].to_dict() == dict(zip(report.Run, report.Condition, strict=True))
    assert (
        len(view.set_aside["contaminant"])
        == report[report.ProteinName.str.startswith("contam_")].id.nunique()
    )


def test_proteome_discoverer(read, raw):
    dataset, table = (
        read("discoverer_Proteins.txt.gz", "discoverer_samples.tsv"),
        raw("discoverer_Proteins.txt.gz"),
    )
    view = dataset.primary
    assert_logs_of(view, table[[f"Abundances Normalized {sample} Sample" for sample in view.samples]])
    assert list(view.features) == list(table.Accession)
    np.testing.assert_array_equal(view.set_aside["contaminant"], np.flatnonzero(table.Contaminant))
    np.testing.assert_array_equal(dataset.feature_data["peptides"], table["Number of Peptides"])
    assert view.annotations["gene"][0] == "URA2"


def test_maxquants_marks(read, raw):
    view, table = read("ramus_proteinGroups.txt.gz").primary, raw("ramus_proteinGroups.txt.gz")
    assert_logs_of(view, table[[f"LFQ intensity {sample}" for sample in view.samples]])
    for status, heading in (("decoy", "Reverse"), ("contaminant", "Potential contaminant")):
        np.testing.assert_array_equal(view.set_aside[status], np.flatnonzero(table[heading] == "+"))


def test_tmt_integrator(read, raw):
    dataset = read("tmt_integrator_abundance.tsv.gz", "tmt_integrator_samples.tsv")
    table = raw("tmt_integrator_abundance.tsv.gz")
    np.testing.assert_allclose(dataset.primary.values, table[list(dataset.primary.samples)])
    np.testing.assert_array_equal(dataset.feature_data["peptides"], table.NumberPSM)


def test_olinks_workbook(read, real_data):
    view = read("olink_npx.xlsx", "olink_samples.csv").primary
    cells = pd.read_excel(real_data / "exports/olink_npx.xlsx", header=None, index_col=0, engine="openpyxl")
    assays = cells.loc[:, cells.loc["OlinkID"].notna()]
    assert (list(view.features), len(view.samples)) == (list(assays.loc["Assay"]), 156)
    np.testing.assert_array_equal(view.values, assays.loc[list(view.samples)].T.astype(float))


def test_somascans_adat(read, real_data):
    dataset = read("somascan.adat.gz")
    with gzip.open(real_data / "exports/somascan.adat.gz", "rt") as file:
        cells = pd.read_csv(file, sep="\t", skiprows=45, header=None, dtype=str)
    assert list(dataset.primary.annotations["assay"]) == list(cells.iloc[0, 35:])
    assert_logs_of(dataset.primary, cells.iloc[-10:, 35:].T.astype(float))
    assert list(dataset.sheet["Sex"][:9]) == list(cells.iloc[-10:-1, 33])


def test_the_lens_table_as_shipped(read, raw):
    view = read("../studies/lens/proteins.csv.gz", "../studies/lens/sheet.tsv").primary
    table = raw("../studies/lens/proteins.csv.gz", ",").iloc[:, 2:]
    assert list(view.samples) == [heading.split()[-1] for heading in table]
    assert_logs_of(view, table)
