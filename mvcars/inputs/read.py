"""Files or DataFrames in, a checked dataset out."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

import pandas as pd

from mvcars.inputs.exports.catalogue import asked_for
from mvcars.inputs.exports.matrix import Matrix, open_matrix
from mvcars.inputs.features.facts import EXPECTED_FACTS, Facts, read_facts
from mvcars.inputs.features.genes import match_genes
from mvcars.inputs.features.parents import EXPECTED_PARENTS, link_parents
from mvcars.inputs.gmt import GivenSets, read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.inputs.samples.columns import samples_found, share_found
from mvcars.inputs.samples.implied import implied_table
from mvcars.inputs.samples.likeness import find_likeness
from mvcars.inputs.samples.matching import match_columns
from mvcars.inputs.samples.sheet import (
    Sheet,
    choose_ids,
    id_candidates,
    read_sheet,
    sheet_fit,
    sheet_headings,
)
from mvcars.inputs.source import Source
from mvcars.inputs.swaps import match_samples
from mvcars.inputs.tables.files import Input, fingerprint, is_same, is_workbook, open_table
from mvcars.inputs.tables.table import Expected, Table
from mvcars.inputs.tables.text import find_heading, to_index
from mvcars.inputs.views import Reading, ReadView, read_view
from mvcars.model.dataset import UNNAMED, Auxiliary, Dataset, GeneSets
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.options import ReadOptions, Scale
from mvcars.model.understood import AuxiliaryUnderstood, GeneSetsUnderstood, Understood

# A view's name goes into column names and form parts.
VIEW_NAME = re.compile(r"(?!primary$)\w[\w-]{0,39}")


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


def implied_sheet(
    primary: Input, options: ReadOptions | None = None, limits: Limits | None = None
) -> pd.DataFrame:
    """The samples that a table names, with what it says of them. A sheet with these ids fits the table."""
    reader = _Reader(options or ReadOptions(), limits or Limits())
    matrix = reader.matrix(primary, "primary", [])
    reader.findings.raise_faults()
    assert matrix
    table = implied_table(matrix, reader.options.quantity)
    columns = {table.heading(at): table.text(at).to_pylist() for at in range(len(table.header))}
    ids = pd.Index(columns.pop(table.heading(0)), name="run" if "sample" in columns else "sample")
    return pd.DataFrame(
        {name: [cell or None for cell in cells] for name, cells in columns.items()}, ids, dtype=object
    )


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

    def matrix(self, given: Input, role: str, candidates: list[list[str]]) -> Matrix | None:
        """`candidates` are the lists of names, likeliest first, by which its samples may be known."""

        def samples_in(words: list[str]) -> int:
            return len(match_columns(dict(enumerate(words)), candidates[0])) if candidates else 0

        with self.findings.attempt():
            fit = partial(share_found, self.limits, candidates)
            table, matrix = open_matrix(given, role, samples_in, fit, self.options, self.limits)
            self.hashes[role] = fingerprint(given, table)
            return matrix
        return None

    def view(
        self, given: Input, matrix: Matrix | None, sheet: Sheet | None, scale: Scale, option: str
    ) -> ReadView | None:
        if matrix and sheet:
            file = given.name if isinstance(given, Source) else matrix.table.name
            with self.findings.attempt():
                return read_view(
                    matrix,
                    sheet,
                    Reading(file, scale, option, self.options.quantity),
                    self.limits,
                    self.findings,
                )
        return None

    def sheet_and_primary(
        self, samples: Input | None, primary: Input
    ) -> tuple[Sheet | None, ReadView | None]:
        """These two are read together: the sheet's ids find the matrix's header, and the reverse."""
        own = samples is None or is_same(samples, primary)
        listing = self.listing(samples) if samples is not None and (not own or is_workbook(samples)) else None
        # One workbook may have the values and the sheet on two worksheets.
        listing = None if own and listing and sheet_fit(listing) < 1 else listing
        candidates = id_candidates(listing, self.limits) if listing else {}
        in_header = [listing.header[1:]] if listing else []
        matrix = self.matrix(primary, "primary", [*candidates.values(), *in_header])
        sheet = None
        with self.findings.attempt():
            if own and matrix and (listing is None or listing.worksheets[:1] == matrix.table.worksheets[:1]):
                self.hashes["samples"] = self.hashes["primary"]
                implied = implied_table(matrix, self.options.quantity)
                self.limits.check("samples", implied.height, implied.name)
                sheet = read_sheet(implied, 0, self.findings)
            elif listing:
                sheet = read_sheet(*self.ids_of(listing, candidates, matrix), self.findings)
        main = self.view(primary, matrix, sheet, self.options.scale, "scale")
        if sheet:
            # Rows that disagree do no harm if they are a repeated control's, which is left out.
            unread = {*main.understood["repeated_samples"]} if main else set()
            disputes = [fault for sample, fault in sheet.disputes.items() if sample not in unread]
            self.findings.faults += disputes[:EXAMPLES]
        return sheet, main

    def listing(self, samples: Input) -> Table | None:
        return self.open(samples, "samples", Expected(sheet_headings, fit=sheet_fit))

    def ids_of(
        self, listing: Table, candidates: dict[int, list[str]], matrix: Matrix | None
    ) -> tuple[Table, int]:
        """The sheet with a row for each sample, and its column of ids."""
        if matrix is None:
            return listing, next(iter(candidates))
        found = partial(samples_found, matrix, self.limits)
        if len(listing.header) > 3 and not any(found(ids, False) > 1 for ids in candidates.values()):
            names = listing.header[1:]
            if len(names) <= self.limits.samples and found(names, False) > len(names) / 2:
                return listing.transposed(), 0
        return listing, choose_ids(listing, candidates, found)

    def auxiliary_view(self, name: str, given: Input, sheet: Sheet | None) -> ReadView | None:
        scales = self.options.auxiliary_scale
        scale = scales if isinstance(scales, str) else scales.get(name, scales.get(UNNAMED, "auto"))
        matrix = self.matrix(
            given, _role("auxiliary", name), [[*sheet.samples, *sheet.runs], sheet.samples] if sheet else []
        )
        return self.view(given, matrix, sheet, scale, _role("auxiliary_scale", name))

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

    def check_choices(self, views: list[ReadView]) -> None:
        """`quantity` and `worksheet` are read from each view that has them, and at least one must."""
        accounts = [each.understood for each in views]
        file, quantity, worksheet = accounts[0]["file"], self.options.quantity, self.options.worksheet
        if quantity and not asked_for([each["quantity"] or "" for each in accounts], quantity):
            offered = [name for each in accounts for name in (each["quantity"], *each["other_quantities"])]
            self.no_such("quantity", f"set of columns called {quoted(quantity)}", offered, file)
        if worksheet and worksheet.casefold() not in [
            (each["worksheet"] or "").casefold() for each in accounts
        ]:
            offered = [name for each in accounts for name in (each["worksheet"], *each["other_worksheets"])]
            self.no_such("worksheet", f"worksheet called {quoted(worksheet)}", offered, file)

    def no_such(self, option: str, what: str, offered: Collection[str | None], file: str) -> None:
        names = list(dict.fromkeys(filter(None, offered)))
        fix = f"Choose among {listed(names, 10 * EXAMPLES)}." if names else f"Leave {option} out."
        self.findings.fault(f"There is no {what}.", fix, file, f"option {option}")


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
