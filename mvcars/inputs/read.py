"""Files or DataFrames in, a checked dataset out."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from mvcars.inputs.gmt import GivenSets, read_gene_sets
from mvcars.inputs.identity import swapped_samples
from mvcars.inputs.joins.facts import EXPECTED_FACTS, Facts, read_facts
from mvcars.inputs.joins.genes import match_genes
from mvcars.inputs.joins.linking import EXPECTED_PARENTS, link_parents
from mvcars.inputs.limits import Limits
from mvcars.inputs.read_view import ReadView
from mvcars.inputs.reader import Reader, role_of
from mvcars.inputs.samples.implied import implied_table
from mvcars.inputs.samples.likeness import find_likeness
from mvcars.inputs.tables.cells import Table
from mvcars.inputs.tables.files import Input
from mvcars.inputs.tables.text import find_heading, to_index
from mvcars.model.dataset import UNNAMED, Auxiliary, Dataset, GeneSets
from mvcars.model.findings import Findings, listed, quoted
from mvcars.model.options import ReadOptions
from mvcars.model.understood import AuxiliaryUnderstood, GeneSetsUnderstood, Understood


def read_dataset(
    primary: Input,
    samples: Input | None,
    auxiliary: Mapping[str, Input] | None = None,
    parents: Mapping[str, Input] | None = None,
    feature_data: Input | None = None,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    gene_sets: GivenSets | None = None,
) -> Dataset:
    """Read and check every input. Parents given with no name serve each view that has none of its own.

    Without `samples`, or if it is `primary` again, the sheet is what the primary table says of its samples.
    Raises InputError with all the faults found, or LimitError as soon as a limit is passed.
    """
    auxiliary, parents = auxiliary or {}, parents or {}
    reader = Reader(options or ReadOptions(), limits or Limits())
    findings = reader.findings
    reader.check_names(auxiliary, parents)
    sheet, main = reader.sheet_and_primary(samples, primary)
    others = {name: reader.auxiliary_view(name, given, sheet) for name, given in auxiliary.items()}
    listings = {
        name: reader.open(given, role_of("parents", name), EXPECTED_PARENTS)
        for name, given in parents.items()
    }

    linked = {}
    for name, other in others.items():
        listed_as = name if name in listings else UNNAMED
        listing = listings.get(listed_as)
        if main and other and (listing or listed_as not in listings):
            with findings.attempt():
                linked[name] = _link(name, main, other, listing, findings)
    facts = Facts()
    table = None if feature_data is None else reader.open(feature_data, "feature_data", EXPECTED_FACTS)
    if main and table:
        with findings.attempt():
            facts = read_facts(table, main, findings)
    with findings.attempt():
        sets = None if gene_sets is None else read_gene_sets(gene_sets, reader.limits, findings)
    if main:
        reader.check_choices([main, *filter(None, others.values())])
    findings.raise_faults()
    assert main and sheet

    accounts = [main.understood, *(account for _, account in linked.values())]
    if absent := sorted(set.intersection(*(set(account["absent_samples"]) for account in accounts))):
        findings.warnings.append(f"{sheet.name} lists samples that no view has: {listed(absent)}.")
    understood = Understood(
        primary=main.understood,
        auxiliaries={name: account for name, (_, account) in linked.items()},
        sheet=sheet.understood(),
        feature_data=facts.understood,
        warnings=list(dict.fromkeys(findings.warnings)),
    )
    auxiliaries = {name: each for name, (each, _) in linked.items()}
    numbers = facts.numbers
    if main.peptides is not None and find_heading(numbers, ["peptides"]) is None:
        numbers = numbers | {"peptides": main.peptides}
    parts = main.view, auxiliaries, sheet.frame(), numbers, facts.controls
    dataset = Dataset(*parts, understood, reader.hashes, find_likeness(main.view))
    return _with_gene_sets(dataset, sets) if sets else dataset


def _with_gene_sets(dataset: Dataset, sets: GeneSets) -> Dataset:
    dataset = replace(dataset, gene_sets=(sets,), hashes=dataset.hashes | {"gene_sets": sets.sha256})
    match = match_genes(dataset)
    dataset.understood["gene_sets"] = GeneSetsUnderstood(
        file=sets.source,
        sets=len(sets.names),
        genes=len(match.genes),
        features_matched=int((match.gene >= 0).sum()),
        matched_by=match.matched_by,
    )
    return dataset


def implied_sheet(
    primary: Input, options: ReadOptions | None = None, limits: Limits | None = None
) -> pd.DataFrame:
    """The samples that a table names, with what it says of them. A sheet with these ids fits the table."""
    reader = Reader(options or ReadOptions(), limits or Limits())
    matrix = reader.matrix(primary, "primary", [])
    reader.findings.raise_faults()
    assert matrix
    table = implied_table(matrix, reader.options.quantity)
    columns = {table.heading(at): table.text(at).to_pylist() for at in range(len(table.header))}
    ids = pd.Index(columns.pop(table.heading(0)), name="run" if "sample" in columns else "sample")
    return pd.DataFrame(
        {name: [cell or None for cell in cells] for name, cells in columns.items()}, ids, dtype=object
    )


def _link(
    name: str, primary: ReadView, other: ReadView, listing: Table | None, findings: Findings
) -> tuple[Auxiliary, AuxiliaryUnderstood]:
    parents = link_parents(primary, other, listing, name)
    auxiliary = Auxiliary(other.view, parents.rows, to_index(parents.names))
    swapped = [] if findings.faults else swapped_samples(primary.view, auxiliary)
    files = primary.understood["file"], other.understood["file"]
    findings.warnings += [
        f"The samples {quoted(one)} and {quoted(two)} look swapped between {files[0]} and {files[1]}: "
        "each matches the other's profile best. Check their labels."
        for one, two in swapped
    ]
    ours, theirs = set(primary.view.samples), set(other.view.samples)
    return auxiliary, AuxiliaryUnderstood(
        **other.understood,
        parents_from=parents.origin,
        parents_matched=parents.matched,
        only_in_primary=sorted(ours - theirs),
        only_in_auxiliary=sorted(theirs - ours),
        swapped_samples=[list(pair) for pair in swapped],
    )
