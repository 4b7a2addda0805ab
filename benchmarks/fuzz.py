"""Feed damaged input to the parsers that mvcars wrote. Each must give a result or an InputError.

python -m benchmarks.fuzz {tables,expressions,gmt} [--seconds 600] [--seed 0] [--cases FOLDER] [--keep FOLDER]

Inputs are mutations of valid ones. `--cases` adds real tables: a folder of folders, each with one study's
files, among which the sheet's name starts with "s". `--keep` saves what each finding read.
"""

import argparse
import gzip
import io
import math
import random
import re
import shutil
import signal
import tempfile
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from mvcars.design.expressions import parse_contrast
from mvcars.design.groups import Groups
from mvcars.inputs.gmt import read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.inputs.read import read_dataset
from mvcars.inputs.source import Source
from mvcars.inputs.storage import dump_dataset, dump_gene_sets, dump_outline, load_dataset, load_gene_sets
from mvcars.model.errors import InputError
from mvcars.model.findings import Findings
from mvcars.model.options import ReadOptions

Study = dict[str, bytes]  # by the name of read_dataset's argument
Trial = Callable[[], None]

WORDS = (
    *(
        "",
        " ",
        "\t",
        ",",
        ";",
        "|",
        "\n",
        "\r",
        "\r\n",
        '"',
        '""',
        "'",
        "\\",
        "#",
        "\0",
        "\ufeff",
        "\u00a0",
        "é",
        "²",
    ),
    *(
        "NA",
        "NaN",
        "inf",
        "-Inf",
        "1e999",
        "1e-999",
        "1e308",
        "0",
        "-0",
        "-1",
        "1,5",
        "1.234,5",
        "9" * 30,
        "0x1F",
    ),
    *(
        "٣",
        "TRUE",
        "#DIV/0!",
        "1-Mar",
        "sample",
        "condition",
        "gene",
        "feature",
        "Intensity",
        "+",
        "REV__",
        "x" * 3000,
    ),
)
SIGNS = (*"+-*/()`:. ", "−", " vs ", "(" * 40, "0", "2", "1e5", ".5", "9" * 400, "0." + "0" * 320 + "1")
CELL = re.compile(rb"[^\t,\r\n]*")
# Real files are cut to this, so that more mutations are tried.
SEED_LINES = 150
# No input here should take a tenth of this much CPU time.
STUCK_SECONDS = 20


def mutated(content: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice((1, 1, 1, 2, 3, 8))):
        content = _mutated_once(content, chance)
    return content


def _mutated_once(content: bytes, chance: random.Random) -> bytes:
    # Headers decide most, so places near the start are drawn more often.
    at = int(len(content) * chance.random() ** chance.choice((1, 4)))
    word, lines = chance.choice(WORDS).encode(), content.split(b"\n")
    line = content.count(b"\n", 0, at)
    rows = [each.split(b"\t") for each in lines]
    column = chance.randrange(len(rows[line]))
    match chance.randrange(14):
        case 0:
            return content[:at] + bytes([chance.randrange(256)]) + content[at + 1 :]
        case 1:
            return content[:at] + word + content[at:]
        case 2:
            return content[:at] + content[at + chance.choice((1, 5, 100, len(content))) :]
        case 3 | 4:
            cells = list(CELL.finditer(content, max(at - 200, 0), at + 200))
            cell, other = chance.choice(cells), chance.choice(cells)[0]
            return content[: cell.start()] + chance.choice((word, other)) + content[cell.end() :]
        case 5:
            return content.replace(chance.choice((b"\t", b"\n", b".", b",", b"_", b"1")), word)
        case 6:
            return b"\n".join(
                [*lines[:line], *[chance.choice(lines)] * chance.choice((0, 2, 30)), *lines[line + 1 :]]
            )
        case 7:
            return b"\n".join(lines[: chance.randrange(5)])
        case 8:
            rows = [
                row[:column] + row[column : column + 1] * 2 * (at % 2) + row[column + 1 :] for row in rows
            ]
        case 9:
            rows[line + 1 :] = [[*row[:column], word, *row[column + 1 :]] for row in rows[line + 1 : -1]]
        case 10:
            rows[line] = [rows[line][0], *[word] * (len(rows[line]) - 1)]
        case 11:
            rows = [list(row) for row in zip(*(row for row in rows if len(row) > 1), strict=False)]
        case 12:
            rows = [row[: column + 1] for row in rows]
        case _:
            encoding = chance.choice(("utf-16", "utf-16-be", "cp1252", "utf-8-sig", "gzip"))
            if encoding == "gzip":
                return gzip.compress(content, mtime=0)
            return content.decode(errors="replace").encode(encoding, errors="replace")
    return b"\n".join(b"\t".join(row) for row in rows)


def _made_up_study() -> Study:
    values = np.random.default_rng(0).normal(20, 2, (2, 30, 6)).round(3)
    samples, genes = pd.Index([f"s{n}" for n in range(6)], name="sample"), [f"gene{n}" for n in range(30)]
    sites = pd.Index([f"{gene}_S1" for gene in genes], name="site")
    frames = {
        "primary": pd.DataFrame(values[0], sites, samples).assign(gene=genes),
        "samples": pd.DataFrame({"condition": [*"aaabbb"], "age": range(6)}, samples),
        "auxiliary": pd.DataFrame(values[1], pd.Index(genes, name="gene"), samples),
        "parents": pd.DataFrame({"parent": genes}, sites),
        "feature_data": pd.DataFrame({"peptides": range(30), "control": [True, False] * 15}, sites),
    }
    return {name: frame.to_csv(sep="\t").encode() for name, frame in frames.items()}


def _real_studies(cases: Path) -> Iterator[Study]:
    for folder in sorted(path for path in cases.iterdir() if path.is_dir()):
        files = sorted(path for path in folder.iterdir() if path.suffix != ".md")
        sheets = [path for path in files if path.name.startswith("s")]
        for primary in (path for path in files if path not in sheets):
            content = primary.read_bytes()
            content = gzip.decompress(content) if primary.suffix == ".gz" else content
            short = content if primary.suffix == ".xlsx" else b"".join(content.splitlines(True)[:SEED_LINES])
            yield {"primary": short} | ({"samples": sheets[0].read_bytes()} if sheets else {})


def _repacked(content: bytes, chance: random.Random) -> bytes:
    """The same cells as Parquet or xlsx, where pandas can read and write them."""
    file = io.BytesIO()
    try:
        frame = pd.read_csv(io.BytesIO(content), sep="\t")
        frame.to_parquet(file) if chance.random() < 0.5 else frame.to_excel(
            file, index=False, engine="xlsxwriter"
        )
    except (ValueError, TypeError, OverflowError, Warning):
        return content
    return mutated(file.getvalue(), chance) if chance.random() < 0.3 else file.getvalue()


def tables(chance: random.Random, folder: Path, cases: Path | None) -> Iterator[Trial]:
    made_up, real = _made_up_study(), list(_real_studies(cases)) if cases else []
    while True:
        study = dict(chance.choice(real) if real and chance.random() < 0.65 else made_up)
        name = chance.choice(["primary", *study])
        study[name] = mutated(study[name], chance)
        if chance.random() < 0.1:
            study[name] = _repacked(study[name], chance)
        if chance.random() < 0.15:
            study.pop("samples", None)
        for path in folder.iterdir():
            path.unlink()
        sources = {name: Source(name, folder / name) for name in study}
        for name, content in study.items():
            sources[name].path.write_bytes(content)
        options = ReadOptions(scale=chance.choice(("auto", "auto", "log", "linear", "counts")))
        (folder / "options.json").write_text(options.model_dump_json())
        yield lambda sources=sources, options=options: _read_and_store(sources, options)


def _read_and_store(sources: dict[str, Source], options: ReadOptions) -> None:
    views = {name: {"auxiliary": sources[name]} for name in ("auxiliary", "parents") if name in sources}
    dataset, file = read_dataset(**{"samples": None} | sources | views, options=options), io.BytesIO()
    dump_outline(dataset.outline)
    dump_dataset(dataset, file)
    file.seek(0)
    assert load_dataset(file).primary.values.shape == (
        len(dataset.primary.features),
        len(dataset.primary.samples),
    )
    assert not np.isinf(dataset.primary.values).any()


def expressions(chance: random.Random, folder: Path, cases: Path | None) -> Iterator[Trial]:
    groups = Groups.of(pd.DataFrame({"condition": ["A", "B", "0", "2", "MSI-H", "KO:drug", "vs", "é"]}))
    names = [f"`{name}`" if name == "MSI-H" else name for name in groups.names]

    def valid(depth: int) -> str:
        if depth <= 0:
            return chance.choice(names)
        left, right, number = (
            valid(depth - 1),
            valid(depth - chance.randint(1, 3)),
            chance.choice(SIGNS[-6:] + SIGNS[-6:-2] * 3),
        )
        forms = (f"({left} + {right}) / 2", f"({left} + {number} * {right}) / (1 + {number})", f"-(-{left})")
        return chance.choice(forms)

    def check(text: str) -> None:
        weights = parse_contrast(text, groups).values()
        assert all(map(math.isfinite, weights))
        assert abs(sum(weights)) <= 1e-9 * sum(map(abs, weights))

    while True:
        text = f"{valid(chance.randrange(5))} - {valid(chance.randrange(3))}"
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(text) + 1)
            text = (
                text[:at]
                + chance.choice(chance.choice((SIGNS, SIGNS, WORDS)))
                + text[at + chance.randrange(3) :]
            )
        (folder / "expression").write_text(text)
        yield lambda text=text: check(text)


def gmt(chance: random.Random, folder: Path, cases: Path | None) -> Iterator[Trial]:
    lines = (
        "\t".join([f"SET_{n}", "about it", *(f"GENE{g}" for g in range(n, 3 * n + 2))]) for n in range(12)
    )
    valid, source = "\n".join(lines).encode() + b"\n", Source("sets.gmt", folder / "sets.gmt")

    def check() -> None:
        sets, file = read_gene_sets(source, Limits(), Findings()), io.BytesIO()
        dump_gene_sets(sets, file)
        file.seek(0)
        assert list(load_gene_sets(file).names) == list(sets.names)

    while True:
        source.path.write_bytes(mutated(valid, chance))
        yield check


PARSERS = {parser.__name__: parser for parser in (tables, expressions, gmt)}


def fuzz(parser: str, seed: int = 0, cases: Path | None = None, keep: Path | None = None) -> Iterator[str]:
    """Each trial's outcome: "read", "refused", or the place of an error or a warning of any other kind."""
    seen = set()
    with tempfile.TemporaryDirectory(dir=keep) as folder, warnings.catch_warnings(action="error"):
        for trial in PARSERS[parser](random.Random(seed), Path(folder), cases):
            try:
                trial()
                outcome = "read"
            except InputError:
                outcome = "refused"
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # a panic in a library's Rust is no Exception
                ours = [
                    each
                    for each in traceback.extract_tb(error.__traceback__)
                    if "site-packages" not in each.filename and each.name != "_stuck"
                ]
                outcome = f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
                if keep and outcome not in seen:
                    saved = shutil.copytree(folder, keep / outcome.replace(" ", "_"), dirs_exist_ok=True)
                    (saved / "traceback").write_text(traceback.format_exc())
                seen.add(outcome)
            yield outcome


def _stuck(*details: object) -> None:
    raise RuntimeError(f"one input has taken {STUCK_SECONDS} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=PARSERS)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    for name in ("cases", "keep"):
        parser.add_argument(f"--{name}", type=Path)
    given = vars(parser.parse_args())
    deadline, tally = time.monotonic() + given.pop("seconds"), Counter[str]()
    signal.signal(signal.SIGPROF, _stuck)
    for outcome in fuzz(**given):
        signal.setitimer(signal.ITIMER_PROF, STUCK_SECONDS)
        tally[outcome] += 1
        if time.monotonic() > deadline:
            break
    print(f"{tally.total():,} inputs in {time.process_time():.0f} s of CPU: {dict(tally)}")
    raise SystemExit(bool(tally.keys() - {"read", "refused"}))


if __name__ == "__main__":
    main()
