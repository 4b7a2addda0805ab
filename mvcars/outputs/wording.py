"""A summary in plain words, for the terminal and the report. A sentence that does not apply is empty."""

from collections.abc import Sequence

from mvcars.model.summary import ONE_SIDED, Calibration, Summary

# Two of these fit side by side in a legend.
LABEL_LENGTH = 16


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def condition_labels(summary: Summary) -> dict[str, str]:
    """The conditions' names for a legend or a column: shortened where long, but never to the same words."""
    names = {"reference": summary["reference"], "treatment": summary["treatment"]}
    half = LABEL_LENGTH // 2
    short = {
        role: name if len(name) <= LABEL_LENGTH else f"{name[:half]}…{name[1 - half :]}"
        for role, name in names.items()
    }
    return short if short["reference"] != short["treatment"] else {role: role for role in names}


def answer(summary: Summary) -> str:
    found, level = summary["discoveries"], percent(summary["alpha"])
    among = f"among {counted(summary['tested'], 'tested feature')}, at a false discovery rate of {level}"
    if not found:
        return f"No discoveries {among}."
    return (
        f"{counted(found, 'discovery', 'discoveries')} {among}: {summary['up']:,} higher and "
        f"{summary['down']:,} lower in {summary['treatment']} than in {summary['reference']}."
    )


def against_bh(summary: Summary) -> str:
    usual = "The usual test (BH: a moderated t-test with the Benjamini-Hochberg correction) finds"
    gained, lost, found = summary["gained"], summary["lost"], summary["bh_discoveries"]
    if not gained and not lost:
        return f"{usual} the same {found:,}." if found else f"{usual} none either."
    return f"{usual} {found:,}; against it, mvcars gained {gained:,} and lost {lost:,}."


def from_views(summary: Summary) -> str:
    """What the auxiliary views added, where there are any and the ranking was learnt."""
    views = len(summary["inferred"]["auxiliaries"])
    without = summary["discoveries_without_auxiliary"]
    added = summary["discoveries"] - without
    if not views or summary["fallback"] or not (added or without):
        return ""
    name, pronoun = ("the second view", "it") if views == 1 else ("the auxiliary views", "they")
    effect = f"added {added:,}" if added > 0 else f"cost {-added:,}" if added else "added none"
    return f"Without {name} mvcars finds {without:,}, so {pronoun} {effect}."


def one_sided_count(summary: Summary) -> int:
    return sum(summary["status_counts"].get(status, 0) for status in ONE_SIDED)


def one_sided(summary: Summary) -> str:
    number = one_sided_count(summary)
    if not number:
        return ""
    return f"{counted(number, 'feature was', 'features were')} seen in one condition only, and not tested."


def calibration(check: Calibration) -> str:
    return f"Calibration check: {check['message']}"


def cautions(summary: Summary) -> list[str]:
    """What a reader must know before using the numbers."""
    notes = []
    if summary["fallback"]:
        notes.append(summary["fallback"])
    if summary["method"] == "kernel":
        notes.append(
            "The kernel estimator is here to reproduce published work. It takes the features to be "
            "independent, and on real data its false discovery rate can be far above the stated one."
        )
    if summary["hidden_factors"]:
        notes.append(
            f"The analysis adjusted for {counted(summary['hidden_factors'], 'hidden factor')}. It asks which "
            "features changed beyond the patterns that many share, so a real change along one is not found."
        )
    return [*notes, *summary["warnings"]]
