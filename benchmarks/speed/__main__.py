"""Time `mvcars.analyze`: beside R's packages, beside its own plain case, and as inputs grow.

Everything has one thread, but for several comparisons and `calibrate`, which have two.

python -m benchmarks.speed [peers] [options] [growth] [--seed N]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import argparse
from collections.abc import Callable, Iterator

import pyarrow

from benchmarks.speed import cases
from benchmarks.speed.cases import Arguments
from benchmarks.speed.timing import peak_megabytes, peer_seconds, seconds
from mvcars import simulate


def peers(seed: int) -> None:
    def rows() -> Iterator[tuple[str, Arguments, list[str]]]:
        yield "5,000 features, 50v60", simulate.draw(cases.COHORT, seed).arguments, ["limma+IHW", "limma"]
        yield "5,000 features, 10v10", cases.two_views(5000, 10, seed), ["limma+IHW", "limma"]
        yield "100,000 features, 10v10", cases.two_views(100_000, 10, seed), ["limma+IHW", "limma"]
        yield "20,000 counts, 12v12", cases.one_view(20_000, 12, seed, counts="primary"), ["DESeq2", "edgeR"]
        yield "10,000 features, 20 subjects", cases.subjects(10_000, 60, seed), ["duplicateCorrelation"]

    for name, arguments, names in rows():
        ours, theirs = seconds(arguments), peer_seconds(arguments, names)
        listed = (f"{peer} {time:.3f} s, {time / ours:.1f} times" for peer, time in theirs.items())
        print(f"{name}: mvcars {ours:.3f} s; {'; '.join(listed)}", flush=True)


def options(seed: int) -> None:
    def rows() -> Iterator[tuple[str, Arguments, Arguments]]:
        plain = cases.groups(10_000, 6, 4, seed)
        yield "all 15 pairs of six groups", cases.asking(plain, "all_pairs"), plain
        plain = cases.precursors(200_000, 100, seed)
        yield "rollup of 200,000 precursors, 100 samples", plain | {"rollup": "protein"}, plain
        yield "60 plexes with gaps", cases.plexes(10_000, 60, seed), cases.one_view(10_000, 300, seed)
        plain = cases.one_view(10_000, 10, seed)
        yield "100 columns of feature_data", cases.with_facts(plain, 100, seed), plain
        yield "a fifth of the values missing", cases.with_gaps(plain, seed), plain
        yield "a second view", cases.two_views(10_000, 10, seed), plain
        for option in ({"hidden_factors": True}, {"method": "kernel"}, {"calibrate": True}):
            yield str(option), plain | option, plain

    for name, arguments, plain in rows():
        time, usual = seconds(arguments), seconds(plain)
        print(f"{name}: {time:.3f} s, {time / usual:.1f} times the plain case's {usual:.3f} s", flush=True)


def growth(seed: int) -> None:
    def gappy_groups(count: int) -> Arguments:
        return cases.with_gaps(cases.groups(10_000, count, 4, seed), seed)

    sizes: dict[str, tuple[Callable[[int], Arguments], list[int]]] = {
        "features": (lambda n: cases.two_views(n, 10, seed), [10_000, 100_000, 1_000_000]),
        "samples": (lambda n: cases.two_views(10_000, n // 2, seed), [20, 200, 2000]),
        "groups, with gaps": (gappy_groups, [10, 100]),
        "groups in `any`, with gaps": (lambda n: cases.asking(gappy_groups(n), "any"), [10, 100]),
        "plexes, with gaps": (lambda n: cases.plexes(10_000, n, seed), [10, 100]),
        "subjects": (lambda n: cases.subjects(10_000, 3 * n, seed), [20, 200]),
        "columns of feature_data": (
            lambda n: cases.with_facts(cases.one_view(10_000, 10, seed), n, seed),
            [10, 100],
        ),
    }
    for name, (case, counts) in sizes.items():
        for count in counts:
            arguments = case(count)
            print(
                f"{count:,} {name}: {seconds(arguments):.3f} s, {peak_megabytes(arguments):.0f} MB",
                flush=True,
            )


if __name__ == "__main__":
    parts = {"peers": peers, "options": options, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    pyarrow.set_cpu_count(1)
    for part in given.parts:
        parts[part](given.seed)
