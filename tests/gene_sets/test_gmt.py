"""GMT files as people save them."""

import gzip
import re

import pytest

from benchmarks.gene_sets.trials import genes_by_set
from mvcars import InputError, LimitError
from mvcars.inputs.gmt import read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.inputs.source import Source
from mvcars.model.findings import Findings

CLEAN = "Glycolysis, early\tGO:1\tHK1\tGPI\tPFKM\nWnt/β-catenin\tna\tAXIN2\tAPC\n"
SETS = {"Glycolysis, early": ["HK1", "GPI", "PFKM"], "Wnt/β-catenin": ["AXIN2", "APC"]}


@pytest.fixture
def read(tmp_path):
    def read(content, name="sets.gmt", **limits):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        findings = Findings()
        sets = read_gene_sets(Source(name, tmp_path / name), Limits(**limits), findings)
        return {name: genes.tolist() for name, genes in genes_by_set(sets).items()}, findings.warnings

    return read


FORMS = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "Excel's Unicode text": CLEAN.replace("APC", "APC\t").encode("utf-16"),
    "quoted": '"Glycolysis, early"\t"GO:1"\t"HK1"\t"GPI"\t"PFKM"\n"Wnt/β-catenin"\t""\t"AXIN2"\t"APC"',
    "CSV": '"Glycolysis, early",GO:1,HK1,GPI,PFKM\nWnt/β-catenin,,AXIN2,APC,\n',
    "semicolons": CLEAN.replace("\t", ";"),
    "spaces around cells": CLEAN.replace("\t", " \t "),
    "a title, comments and gaps": "My sets\t\t\t\n# made\tby\thand\n\n" + CLEAN + "\t\t\t\n\n",
    "Enrichr": "Glycolysis, early\t\tHK1,1.0\tGPI,0.5\tPFKM,1.0\t\nWnt/β-catenin\t\tAXIN2,1.0\tAPC,1.0\t\n",
    "pasted twice": CLEAN * 2,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_sets(read, form):
    assert read(FORMS[form]) == (SETS, [])


def test_two_sets_of_one_name_are_told_apart_by_their_ids(read):
    assert read("A\tR-1\tx\nA\tR-2\ty\n")[0] == {"A": ["x"], "A (R-2)": ["y"]}


@pytest.mark.parametrize(
    ("content", "words"),
    [("a\tX\tY\tZ\nb\tY\tX\tZ\n", "looks like a gene"), ("a\tna\tHK1\t2-Sep\t1-Mar\n", "2 genes.*dates")],
)
def test_what_is_doubtful_gets_a_warning(read, content, words):
    [warning] = read(content)[1]
    assert re.search(words, warning)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "no set with any gene"),
        ("set\tgene\na\tHK1\na\tGPI\n", "one set to a line"),
        ("a\tGO:1\tHK1\na\tGO:1\tGPI\n", "line 2: The set 'a' is on an earlier line"),
        (CLEAN + "\tna\tHK1\n", "line 3: The set has no name"),
        (CLEAN + 'a\t"open\tHK1\nb\tna\tGPI\n', "line 3: A quote"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        ("a\tna\tP1;S4-p;u\tP2;T9-p;d\n", "marked as up or down"),
        (b"PK\x03\x04\0\0", "workbook"),
    ],
)
def test_what_cannot_be_read_is_refused(read, content, words):
    with pytest.raises(InputError, match=words):
        read(content)


def test_sets_in_columns_are_refused(read):
    with pytest.raises(InputError, match="a set in each column"):
        read("a\tb\tc\nna\tna\tna\nHK1\tGPI\tAPC\n", "sets.gmx")


@pytest.mark.parametrize("limit", [{"gene_sets": 1}, {"gene_set_bytes": len(CLEAN.encode()) - 1}])
def test_limits(read, limit):
    with pytest.raises(LimitError, match=next(iter(limit))):
        read(gzip.compress(CLEAN.encode()), **limit)


@pytest.mark.parametrize("filling", [b"\n" * 2**20, b"\t" * 2**25], ids=["lines", "cells"])
def test_a_small_file_of_endless_lines_or_cells_is_refused(read, filling):
    with pytest.raises(LimitError):
        read(gzip.compress(CLEAN.encode() + filling, 1))
