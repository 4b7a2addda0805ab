"""First guesses that the pages offer, for a person to check."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import takewhile

from mvcars.design.groups import BASELINE

# A word, a number, or a number with its decimals.
PIECE = re.compile(r"[^\W\d_]+|\d+(?:\.\d+)?")
SEPARATORS = " _.-"
# No more of a name's end than this is taken to count the replicates.
MOST_PIECES = 8


def conditions_from(names: Sequence[str]) -> list[str]:
    """Each sample's condition, as names like `KO_rep1` suggest it; all empty where they suggest nothing.

    The names lose a piece at a time from their ends, until they fall into groups that have replicates.
    """
    names = [" ".join(name.split()) for name in names]
    ends = [[piece.end() for piece in PIECE.finditer(name)] for name in names]
    for dropped in range(1, MOST_PIECES + 1):
        stems = [
            name[: own[-dropped - 1]] if len(own) > dropped else name
            for name, own in zip(names, ends, strict=True)
        ]
        sizes = Counter(stems)
        alone = sum(size == 1 for size in sizes.values())  # a blank or a pool may stand alone
        if len(sizes) - alone >= 2 and alone <= len(sizes) / 3:
            endings = [
                name[len(stem) :].strip(SEPARATORS) if sizes[stem] > 1 else ""
                for name, stem in zip(names, stems, strict=True)
            ]
            if dropped == 1 and _are_labels(endings, len(sizes)):
                return endings
            short = _without_shared_words([stem for stem, size in sizes.items() if size > 1])
            return [short.get(stem, "") for stem in stems]
    return [""] * len(names)


def baseline_among(groups: Collection[str]) -> str | None:
    """The one group whose name says that it is the control."""
    found = [name for name in groups if any(map(BASELINE.fullmatch, [name, *PIECE.findall(name)]))]
    return found[0] if len(found) == 1 else None


def _are_labels(endings: list[str], groups: int) -> bool:
    """Whether they are a few words, as in `patient7_T` and `patient7_N`, and not a count such as a, b, c."""
    words = {ending.lower() for ending in endings} - {""}
    return 1 < len(words) < groups and all(map(str.isalpha, words)) and words.isdisjoint("ai")


def _without_shared_words(stems: list[str]) -> dict[str, str]:
    words = [re.split("(?<=[ _-])|(?=[ _-])", stem) for stem in stems]
    start = _shared_length(words)
    end = _shared_length([each[start:][::-1] for each in words])
    short = ["".join(each[start : len(each) - end]).strip(SEPARATORS) for each in words]
    usable = all(short) and len(set(short)) == len(stems)
    return dict(zip(stems, short if usable else stems, strict=True))


def _shared_length(lists: list[list[str]]) -> int:
    return len(list(takewhile(lambda items: len(set(items)) == 1, zip(*lists, strict=False))))
