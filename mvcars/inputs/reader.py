"""The steps of reading, which go on past a fault so that one answer lists them all."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

from mvcars.inputs.exports.arrange import Arranged, open_matrix
from mvcars.inputs.exports.catalogue import asked_for
from mvcars.inputs.limits import Limits
from mvcars.inputs.read_view import Reading, ReadView, read_view
from mvcars.inputs.samples.id_column import choose_ids, id_candidates, sheet_fit, sheet_headings
from mvcars.inputs.samples.implied import implied_table
from mvcars.inputs.samples.matching import match_columns
from mvcars.inputs.samples.placement import samples_found, share_found
from mvcars.inputs.samples.sheet import Sheet, read_sheet
from mvcars.inputs.source import Source
from mvcars.inputs.tables.cells import Expected, Table
from mvcars.inputs.tables.files import Input, fingerprint, is_same, is_workbook, open_table
from mvcars.model.dataset import UNNAMED
from mvcars.model.findings import EXAMPLES, Findings, listed, quoted
from mvcars.model.options import ReadOptions, Scale

# A view's name goes into column names and form parts.
VIEW_NAME = re.compile(r"(?!primary$)\w[\w-]{0,39}")
_NO_VIEW = (
    "Give the view too. To combine rows into proteins, put the protein in a column of the primary table "
    "instead, and name that column in rollup."
)


@dataclass
class Reader:
    """Each step gives None where it could make nothing of its input."""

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

    def matrix(self, given: Input, role: str, candidates: list[list[str]]) -> Arranged | None:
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
        self, given: Input, matrix: Arranged | None, sheet: Sheet | None, scale: Scale, option: str
    ) -> ReadView | None:
        if matrix and sheet:
            file = given.name if isinstance(given, Source) else matrix.table.name
            with self.findings.attempt():
                reading = Reading(file, scale, option, self.options.quantity)
                return read_view(matrix, sheet, reading, self.limits, self.findings)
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
        self, listing: Table, candidates: dict[int, list[str]], matrix: Arranged | None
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
            given, role_of("auxiliary", name), [[*sheet.samples, *sheet.runs], sheet.samples] if sheet else []
        )
        return self.view(given, matrix, sheet, scale, role_of("auxiliary_scale", name))

    def check_names(self, auxiliary: Mapping[str, Input], parents: Mapping[str, Input]) -> None:
        for name in auxiliary:
            if not isinstance(name, str) or not VIEW_NAME.fullmatch(name):
                fix = "Use up to 40 letters, digits, hyphens and underscores, and not `primary`."
                self.findings.fault(f"A view cannot be called {quoted(name)}.", fix, place="auxiliary")
        scales = self.options.auxiliary_scale
        by_view = {"parents": parents, "auxiliary_scale": {} if isinstance(scales, str) else scales}
        for part, names in by_view.items():
            without = _NO_VIEW if part == "parents" else "Give the view too."
            fix = f"Name one of the views: {listed(auxiliary)}." if auxiliary else without
            for name in names:
                if name not in auxiliary and not (name == UNNAMED and auxiliary):
                    self.findings.fault("There is no such auxiliary view.", fix, place=role_of(part, name))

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


def role_of(part: str, view: str) -> str:
    return part if view == UNNAMED else f"{part}.{view}"
