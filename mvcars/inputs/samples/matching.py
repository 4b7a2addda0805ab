"""Which column is which of the sheet's samples."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

from mvcars.inputs.tables.text import folded

# A sample's id is looked for inside names of up to this many words.
MOST_WORDS = 40

_FOLDER = re.compile(r"^.*[/\\](?=.)", re.MULTILINE)  # unanchored, it would take quadratic time
_EXTENSIONS = re.compile(
    r"(\.?Aligned|_(un)?calibrated)?"
    r"(\.(raw|d|dia|wiff2?|mzml|mzxml|mzdb(\.\w)?|xml|mgf|htrms|bam|sam|cram|fastq|fq|gz|out|sorted|sortedByCoord)){1,9}$"
    r"|_(un)?calibrated$",
    re.IGNORECASE,
)
_PUNCTUATION = re.compile(r"[\W_]")
_R_PREFIX = re.compile(r"^x(?=[\d.])")
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True)
class Match:
    samples: dict[int, str] = field(default_factory=dict)  # column to sample
    ambiguous: list[tuple[list[str], list[int]]] = field(default_factory=list)  # samples, and their columns
    # Where the names hold the ids, the words around them (`LFQ intensity`) to the columns that have those.
    sets: dict[str, dict[int, str]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.samples) + sum(min(len(ids), len(columns)) for ids, columns in self.ambiguous)


def match_columns(names: Mapping[int, str], samples: Collection[str]) -> Match:
    """Match by the strictest spelling that fits; failing that, by the ids inside the names."""
    direct = _match_whole(names, samples)
    if len(direct) > 1:
        return direct
    return max(direct, _match_inside(names, samples), key=len)


def _as_r_writes(name: str) -> str:
    return _R_PREFIX.sub("", _PUNCTUATION.sub(".", folded(name)))


def file_stem(name: str) -> str:
    """A run's name without its folder and extensions. A name with no extension is no path."""
    return _EXTENSIONS.sub("", _FOLDER.sub("", name)) if _EXTENSIONS.search(name) else name


def _stem(name: str) -> str:
    return _as_r_writes(_EXTENSIONS.sub("", _FOLDER.sub("", name)))


def _as_number(name: str) -> str:
    # Spreadsheets drop the zeros of 007.
    return stem.lstrip("0") if (stem := _stem(name)).isdecimal() else stem


_SPELLINGS: tuple[Callable[[str], str], ...] = (str, folded, _as_r_writes, _stem, _as_number)


def _match_whole(names: Mapping[int, str], samples: Collection[str]) -> Match:
    unmatched, times = set(samples), Counter(names.values())
    # Names that are just as the sheet has them are the usual case, and need no more work.
    match = Match({at: name for at, name in names.items() if name in unmatched and times[name] == 1})
    unmatched.difference_update(match.samples.values())
    columns = {at: name for at, name in names.items() if name and at not in match.samples}
    for spelling in _SPELLINGS:
        if not columns or not unmatched:
            break
        alike: dict[str, tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        for sample in sorted(unmatched):
            alike[spelling(sample)][0].append(sample)
        for at, name in columns.items():
            if (key := spelling(name)) in alike:
                alike[key][1].append(at)
        for ids, found in alike.values():
            if len(ids) == len(found) == 1:
                match.samples[found[0]] = ids[0]
            elif found:
                match.ambiguous.append((ids, found))
            for at in found:
                unmatched.difference_update(ids)
                del columns[at]
    return match


def _match_inside(names: Mapping[int, str], samples: Collection[str]) -> Match:
    by_words: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for sample in samples:
        by_words[tuple(_WORD.findall(sample.lower()))].append(sample)
    by_words.pop((), None)
    match = Match()
    columns: dict[str, list[int]] = defaultdict(list)
    undecided = []
    for at, name in names.items():
        found = _ids_inside(_FOLDER.sub("", name), by_words) or _ids_inside(name, by_words)
        if len(found) == 1:
            [(sample, around)] = found.items()
            columns[sample].append(at)
            match.sets.setdefault(around, {})[at] = sample
        elif found:
            undecided.append((list(found), [at]))
    for sample, own in columns.items():
        if len(own) == 1:
            match.samples[own[0]] = sample
        else:
            match.ambiguous.append(([sample], own))
    match.ambiguous.extend(each for each in undecided if not columns.keys() >= set(each[0]))
    return match


def _ids_inside(name: str, by_words: Mapping[tuple[str, ...], list[str]]) -> dict[str, str]:
    """The samples whose ids stand as whole words in a name, each with the rest of the name."""
    spans = list(_WORD.finditer(name))[-MOST_WORDS:]
    words = tuple(span[0].lower() for span in spans)
    found: dict[str, str] = {}
    covered = 0
    for start in range(len(words)):
        # The longest id wins: `A_1` is not also the sample `A`, nor the sample `1`.
        end = next(
            (end for end in range(len(words), max(start, covered), -1) if words[start:end] in by_words), 0
        )
        if end:
            covered = end
            around = f"{name[: spans[start].start()]}{name[spans[end - 1].end() :]}".strip(" ._-")
            found |= dict.fromkeys(by_words[words[start:end]], around)
    return found
