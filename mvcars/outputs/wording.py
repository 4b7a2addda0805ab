"""A summary in plain words, for the terminal and the report alike."""

from mvcars.summary import Summary


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def percent(share: float) -> str:
    return f"{100 * share:g}%"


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
    usual = "The usual test (a moderated t-test with Benjamini-Hochberg, BH) finds"
    gained, lost, found = summary["gained"], summary["lost"], summary["bh_discoveries"]
    if not gained and not lost:
        return f"{usual} the same {found:,}." if found else f"{usual} none either."
    return f"{usual} {found:,}. Against it, mvcars gained {gained:,} and lost {lost:,}."


def from_views(summary: Summary) -> str | None:
    """What the auxiliary views added, where there are any and the ranking was learnt."""
    views = len(summary["inferred"]["auxiliaries"])
    if not views or summary["fallback"]:
        return None
    without = summary["discoveries_without_auxiliary"]
    added = summary["discoveries"] - without
    name, pronoun = ("the second view", "it") if views == 1 else ("the auxiliary views", "they")
    effect = f"added {added:,}" if added > 0 else f"cost {-added:,}" if added else "left the count as it was"
    return f"Without {name} mvcars finds {without:,}, so {pronoun} {effect}."


def cautions(summary: Summary) -> list[str]:
    """What a reader must know before using the numbers."""
    fallback = [f"The q-values are BH's. {summary['fallback']}"] if summary["fallback"] else []
    return [*fallback, *summary["warnings"]]
