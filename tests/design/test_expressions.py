"""Written contrasts."""

import numpy as np
import pytest

from mvcars.design.expressions import parse_contrast, written
from mvcars.design.groups import Groups

NAMES = ["A", "B", "C", "A+B", "A+C", "MSI-H", "high fat", "KO:drug", "5−FU", "0", "2", "10", "-1"]
GROUPS = Groups(("condition",), tuple((name,) for name in NAMES))


def weights(text):
    return {NAMES[group]: weight for group, weight in parse_contrast(text, GROUPS).items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B-A", {"B": 1, "A": -1}),
        ("b vs a", {"B": 1, "A": -1}),
        ("B − A", {"B": 1, "A": -1}),
        ("(A + B) / 2 - C", {"A": 0.5, "B": 0.5, "C": -1}),
        ("`MSI-H` - `high fat`", {"MSI-H": 1, "high fat": -1}),
        ("`5−FU` - ko:drug", {"5−FU": 1, "KO:drug": -1}),
        ("`A+B` - `A+C`", {"A+B": 1, "A+C": -1}),
        ("10 - 0", {"10": 1, "0": -1}),
        ("(10 + 2) / 2 - 0.0", {"10": 0.5, "2": 0.5, "0": -1}),
        ("2 * `2` - 10 - `-1`", {"2": 2, "10": -1, "-1": -1}),
        ("0.1 * C + 0.2 * C - 0.3 * C + B - A", {"B": 1, "A": -1}),
    ],
)
def test_weights(text, expected):
    assert weights(text) == pytest.approx(expected)


def test_rounded_weights_are_made_to_cancel():
    found = weights("0.333 * (A + B + C) - 0")
    assert found == pytest.approx({"A": 1 / 3, "B": 1 / 3, "C": 1 / 3, "0": -1}, abs=1e-3)
    assert sum(found.values()) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "A group or a number is missing"),
        ("A -", "A group or a number is missing"),
        ("A ** 2 - B", "A group or a number is missing"),
        ("(A - B", "A closing bracket is missing after 'B'"),
        ("A - B)", "')' was not expected after 'B'"),
        ("A - B C", "'C' was not expected after 'B'"),
        ("A - `B", "A backtick is not closed"),
        ("A - D", "There is no group 'D'. Write all_pairs, any, interaction, or an expression in 'A', 'B'"),
        ("MSI-H - A", "Put backticks around the name: '`MSI-H`'"),
        ("high fat-A", "Put backticks around a name that has spaces or signs: '`high fat`'"),
        ("(A+B) - (A+C)", "Put backticks around the name: '`A+B`', '`A+C`'"),
        ("A + B - C", "weights sum to 1"),
        ("A - A", "It compares no groups"),
        ("A - B - 1", "set min_log2_fold_change"),
        ("10 / 2 + 2 / 2 - 0", "with backticks around a number that names one"),
        ("A / B", "For a ratio, write B - A"),
        ("(A - B) / 0", "divides by zero"),
        ("(A - B) * " + "9" * 400, "too large a number"),
        ("(" * 2000 + "A - B", "nested more than 30 deep"),
        ("A - B" + " + A - B" * 1000, "longer than 5,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_name_the_cause_and_the_fix(text, message, refusal):
    assert message in refusal(weights, text)


def test_an_expression_is_never_run(tmp_path, monkeypatch, refusal):
    monkeypatch.chdir(tmp_path)
    assert "There is no group 'open'" in refusal(weights, "open('made', 'w') and A - B")
    assert not list(tmp_path.iterdir())


def test_random_expressions_agree_with_numpy():
    rng = np.random.default_rng(0)

    def draw(depth):
        """A text, its weights, and whether it needs brackets as an operand."""
        if not depth:
            at = rng.integers(len(NAMES))
            return (
                f"`{NAMES[at]}`" if NAMES[at].isdigit() else written(NAMES[at]),
                np.eye(len(NAMES))[at],
                False,
            )
        text, value, is_sum = draw(depth - 1)
        other, other_value, other_is_sum = draw(rng.integers(depth))
        operand, other_operand = (
            f"({t})" if wrap else t for t, wrap in ((text, is_sum), (other, other_is_sum))
        )
        number = rng.choice([0.25, 1.5, 2, 10])
        return [
            (f"{text} + {other}", value + other_value, True),
            (f"{text} - {other_operand}", value - other_value, True),
            (f"{number:g}*{operand}", number * value, False),
            (f"{operand} / {number:g}", value / number, False),
            (f"-({text})", -value, False),
        ][rng.integers(5)]

    checked = 0
    for _ in range(300):
        text, expected, _ = draw(rng.integers(1, 6))
        text += f" - {expected.sum():.15f} * C"
        expected[NAMES.index("C")] -= expected.sum()
        if np.abs(expected).sum() > 1e-6:
            found = weights(text)
            assert [found.get(name, 0) for name in NAMES] == pytest.approx(expected, abs=1e-9), text
            checked += 1
    assert checked > 250
