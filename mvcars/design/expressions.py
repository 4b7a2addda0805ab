"""Written contrasts, such as (KO:drug - KO:none) - (WT:drug - WT:none). They are parsed, never run.

contrast = sum ["vs" sum]
sum      = product {("+" | "-") product}
product  = factor {("*" | "/") factor}
factor   = ("+" | "-") factor | "(" sum ")" | group | number
"""

import math
import re
from typing import NoReturn

from mvcars.design.columns import CHOICES
from mvcars.design.groups import Groups
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import listed, quoted

MAX_LENGTH = 5000
MAX_DEPTH = 30
# Weights that sum to less than this share of their sizes cancel. It lets 0.333 stand for a third.
CANCELLED = 1e-3
# A weight under this share of them is the rounding error of terms that cancel.
ROUNDING = 1e-12

TOKEN = re.compile(r"[-−+*/()]|(?:`[^`]*`|[^-−+*/()`\s]+)+|`")
# What sets the terms apart, as people write them.
BETWEEN_TERMS = re.compile(r"`[^`]*`|[()]|\s(?:[-−]|vs\.?)\s")
NUMBER = re.compile(r"[0-9]+\.?[0-9]*|\.[0-9]+")
EXAMPLE = "Write it like (A + B) / 2 - C, with backticks around a name that has spaces or signs: `MSI-H`."

Weights = dict[int, float]  # by group


def parse_contrast(text: str, groups: Groups) -> Weights:
    """The weight of each group that the expression involves. Raises InputError."""
    return _Parser(text, groups).contrast()


def written(name: str) -> str:
    """A group's name as an expression must spell it."""
    return name if TOKEN.findall(name) == [name] else f"`{name}`"


class _Parser:
    def __init__(self, text: str, groups: Groups) -> None:
        self.text, self.groups, self.at = text, groups, 0
        if len(text) > MAX_LENGTH:
            self.refuse(f"It is longer than {MAX_LENGTH:,} characters.", "Shorten it.")
        self.tokens = ["-" if token == "−" else token for token in TOKEN.findall(text)]

    def refuse(self, cause: str, fix: str = EXAMPLE) -> NoReturn:
        raise InputError(Fault(cause, fix, place=f"option comparisons, {quoted(self.text)}"))

    def peek(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return self.tokens[at] if 0 <= at < len(self.tokens) else ""

    def take(self, *wanted: str) -> str:
        if (token := self.peek()) not in wanted:
            return ""
        self.at += 1
        return token

    def contrast(self) -> Weights:
        self.check_backticks()
        value = self.sum(0)
        if self.take("vs", "vs."):
            value = self.add(value, self.sum(0), -1)
        if self.peek():
            self.refuse(f"{quoted(self.peek())} was not expected after {quoted(self.peek(-1))}.")
        weights = value if isinstance(value, dict) else {}
        size, total = sum(map(abs, weights.values())), sum(weights.values())
        if not 1e-9 < size < 1e9:
            self.refuse("It compares no groups, or their weights are out of range.")
        if abs(total) > CANCELLED * size:
            self.refuse(
                f"The groups' weights sum to {total:g}, so it is a level and not a change.",
                "Make them sum to 0, as in (A + B) / 2 - C.",
            )
        return {group: w - total * abs(w) / size for group, w in weights.items() if abs(w) > ROUNDING * size}

    def check_backticks(self) -> None:
        """Where A+B is a group, as A and B are, (A+B) - (A+C) must not pass for B - C."""
        terms = [term.strip() for term in BETWEEN_TERMS.split(self.text)]
        pieces = dict.fromkeys([*terms, *" ".join(terms).split()])
        if bare := [f"`{each}`" for each in pieces if written(each) != each and self.is_group(each)]:
            self.refuse(
                "It has a group's name with spaces or signs, which could be read as arithmetic.",
                f"Put backticks around the name: {listed(bare)}. Or else put spaces around the signs.",
            )

    def is_group(self, name: str) -> bool:
        return self.groups.find(name) is not None

    def sum(self, depth: int) -> Weights | float:
        value = self.product(depth)
        while sign := self.take("+", "-"):
            value = self.add(value, self.product(depth), 1 if sign == "+" else -1)
        return value

    def add(self, left: Weights | float, right: Weights | float, sign: int) -> Weights | float:
        if isinstance(left, dict) and isinstance(right, dict):
            left.update({group: left.get(group, 0) + sign * weight for group, weight in right.items()})
            return left
        if isinstance(left, dict) or isinstance(right, dict):
            self.refuse(
                "It adds a number to a group.",
                f"Use the groups {listed(self.groups.names, CHOICES)}, with backticks around a number that "
                "names one. To test for a change of some size, set min_log2_fold_change.",
            )
        return left + sign * right

    def product(self, depth: int) -> Weights | float:
        value, scale = self.factor(depth), 1.0
        while operator := self.take("*", "/"):
            other = self.factor(depth)
            if operator == "*" and not isinstance(value, dict):
                value, other = other, value
            if isinstance(other, dict):
                self.refuse(
                    "Groups cannot be multiplied or divided by each other.", "For a ratio, write B - A."
                )
            if not math.isfinite(other) or (operator == "/" and not other):
                self.refuse("It divides by zero, or has too large a number.")
            scale *= other if operator == "*" else 1 / other
        return _scaled(value, scale)

    def factor(self, depth: int) -> Weights | float:
        if depth > MAX_DEPTH:
            self.refuse(f"It is nested more than {MAX_DEPTH} deep.")
        if sign := self.take("+", "-"):
            return _scaled(self.factor(depth + 1), 1 if sign == "+" else -1)
        if self.take("("):
            value = self.sum(depth + 1)
            if not self.take(")"):
                self.refuse(f"A closing bracket is missing after {quoted(self.peek(-1))}.")
            return value
        return self.word()

    def word(self) -> Weights | float:
        token, before, after = self.peek(), self.peek(-1), self.peek(1)
        if token in ("", ")", "*", "/", "`"):
            self.refuse("A backtick is not closed." if token == "`" else "A group or a number is missing.")
        self.at += 1
        group = self.groups.find(token.replace("`", ""))
        # Where groups are doses, 10 - 0 names two of them, and the 2 of (10 + 5) / 2 is a number.
        if NUMBER.fullmatch(token) and (group is None or {before, after} & {"*", "/"}):
            return float(token)
        if group is None:
            names = self.groups.names
            bare = [written(name) for name in names if name in self.text and written(name) != name]
            self.refuse(
                f"There is no group {quoted(token)}.",
                f"Put backticks around a name that has spaces or signs: {listed(bare)}."
                if bare
                else f"Write all_pairs, any, interaction, or an expression in {listed(names, CHOICES)}.",
            )
        return {group: 1.0}


def _scaled(value: Weights | float, by: float) -> Weights | float:
    return {group: by * weight for group, weight in value.items()} if isinstance(value, dict) else by * value
