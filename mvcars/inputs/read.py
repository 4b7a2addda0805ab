"""Files or DataFrames in, a checked dataset out."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from mvcars.inputs.features.facts import EXPECTED_FACTS, Facts, read_facts
from mvcars.inputs.features.genes import match_genes
from mvcars.inputs.features.parents import EXPECTED_PARENTS, link_parents
from mvcars.inputs.gmt import GivenSets, read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.columns import expected_matrix, samples_found
from mvcars.inputs.samples.likeness import find_likeness
from mvcars.inputs.samples.sheet import EXPECTED_SHEET, Sheet, choose_ids, id_candidates, read_sheet
from mvcars.inputs.swaps import match_samples
from mvcars.inputs.tables.files import Input, fingerprint, open_table
from mvcars.inputs.tables.table import Expected, Table
from mvcars.inputs.tables.text import find_heading, squeezed, to_index
from mvcars.inputs.views import Reading, ReadView, read_view
from mvcars.model.dataset import UNNAMED, Auxiliary, Dataset, GeneSets
from mvcars.model.findings import Findings, listed, quoted
from mvcars.model.options import ReadOptions
from mvcars.model.understood import AuxiliaryUnderstood, GeneSetsUnderstood, Understood

# A view's name goes into column names and form parts.
VIEW_NAME = re.compile(r"(?!primary$)\w[\w-]{0,39}")


def read_dataset(
    primary: Input,
    samples: Input,
    auxiliary: Mapping[str, Input] | None = None,
    parents: Mapping[str, Input] | None = None,
    feature_data: Input | None = None,
    options: ReadOptions | None = None,
    limits: Limits | None = None,
    gene_sets: GivenSets | None = None,
) -> Dataset:
    """Read and check every input. Parents given with no name serve each view that has none of its own.

    Raises InputError with all the faults found, or LimitError as soon as a limit is passed.
    """
    auxiliary, parents = auxiliary or {}, parents or {}
    reader = _Reader(options or ReadOptions(), limits or Limits())
    findings = reader.findings
    reader.check_names(auxiliary, parents)
    sheet, main = reader.sheet_and_primary(samples, primary)
    others = {name: reader.auxiliary_view(name, given, sheet) for name, given in auxiliary.items()}
    listings = {
        name: reader.open(given, _role("parents", name), EXPECTED_PARENTS) for name, given in parents.items()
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
        reader.check_quantity([main, *filter(None, others.values())])
    findings.raise_faults()
    assert main and sheet

    views = [main.view, *(each.view for each, _ in linked.values())]
    if absent := sorted(set(sheet.samples).difference(*(view.samples for view in views))):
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
    dataset = Dataset(
        main.view,
        auxiliaries,
        sheet.frame(),
        numbers,
        facts.controls,
        understood,
        reader.hashes,
        find_likeness(main.view),
    )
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


@dataclass
class _Reader:
    """The steps that go on past a fault. Each gives None where it could make nothing of its input."""

    options: ReadOptions
    limits: Limits
    findings: Findings = field(default_factory=Findings)
    hashes: dict[str, str] = field(default_factory=dict)

    def open(self, given: Input, role: str, expected: Expected) -> Table | None:
        with self.findings.attempt():
            table = open_table(given, role, expected, self.limits)
            self.hashes[role] = fingerprint(given, table)
            self.findings.warnings += table.notes
            return table
        return None

    def view(self, table: Table | None, sheet: Sheet | None, reading: Reading) -> ReadView | None:
        if table and sheet:
            with self.findings.attempt():
                return read_view(table, sheet, reading, self.limits, self.findings)
        return None

    def sheet_and_primary(self, samples: Input, primary: Input) -> tuple[Sheet | None, ReadView | None]:
        """These two are read together: the sheet's ids find the matrix's header, and the reverse."""
        listing = self.open(samples, "samples", EXPECTED_SHEET)
        candidates = id_candidates(listing, self.limits) if listing else {0: []}
        column, ids = next(iter(candidates.items()))
        table = self.open(primary, "primary", expected_matrix(ids))
        if listing is None:
            return None, None
        with self.findings.attempt():
            if table:
                column = choose_ids(listing, candidates, partial(samples_found, table, self.limits))
            sheet = read_sheet(listing, column, self.findings)
            return sheet, self.view(table, sheet, Reading(self.options.scale, "scale", self.options.quantity))
        return None, None

    def auxiliary_view(self, name: str, given: Input, sheet: Sheet | None) -> ReadView | None:
        scales = self.options.auxiliary_scale
        scale = scales if isinstance(scales, str) else scales.get(name, scales.get(UNNAMED, "auto"))
        table = self.open(given, _role("auxiliary", name), expected_matrix(sheet.samples if sheet else []))
        return self.view(table, sheet, Reading(scale, _role("auxiliary_scale", name), self.options.quantity))

    def check_names(self, auxiliary: Mapping[str, Input], parents: Mapping[str, Input]) -> None:
        for name in auxiliary:
            if not isinstance(name, str) or not VIEW_NAME.fullmatch(name):
                fix = "Use up to 40 letters, digits, hyphens and underscores, and not `primary`."
                self.findings.fault(f"A view cannot be called {quoted(name)}.", fix, place="auxiliary")
        scales = self.options.auxiliary_scale
        fix = f"Name one of the views: {listed(auxiliary)}." if auxiliary else "Give the view too."
        by_view = {"parents": parents, "auxiliary_scale": {} if isinstance(scales, str) else scales}
        for part, names in by_view.items():
            for name in names:
                if name not in auxiliary and not (name == UNNAMED and auxiliary):
                    self.findings.fault("There is no such auxiliary view.", fix, place=_role(part, name))

    def check_quantity(self, views: list[ReadView]) -> None:
        """`quantity` is read from each view that has it, and at least one must."""
        asked = self.options.quantity
        if not asked or any(squeezed(each.understood["quantity"] or "") == squeezed(asked) for each in views):
            return
        accounts = [each.understood for each in views]
        offered = [
            name for each in accounts for name in (each["quantity"], *each["other_quantities"]) if name
        ]
        fix = f"Choose among {listed(offered, len(offered))}." if offered else "Leave quantity out."
        cause = f"There is no set of columns called {quoted(asked)}."
        self.findings.fault(cause, fix, accounts[0]["file"], "option quantity")


def _role(part: str, view: str) -> str:
    return part if view == UNNAMED else f"{part}.{view}"


def _link(
    name: str, primary: ReadView, other: ReadView, listing: Table | None, findings: Findings
) -> tuple[Auxiliary, AuxiliaryUnderstood]:
    parents = link_parents(primary, other, listing, name)
    auxiliary = Auxiliary(other.view, parents.rows, to_index(parents.names))
    match = None if findings.faults else match_samples(primary.view, auxiliary)
    swapped = match.swapped if match else []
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
