"""The gene-set libraries that an operator has installed. They lie in the store, which every worker reads."""

import json
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import BinaryIO

from mvcars.inputs.storage import dump_gene_sets, load_gene_sets
from mvcars.jobs.store import Store
from mvcars.model.dataset import Dataset, GeneSets
from mvcars.model.errors import Fault, InputError
from mvcars.model.findings import EXAMPLES, listed, quoted
from mvcars.model.options import Options

FOLDER, SUFFIX = "library", ".sets"
LIBRARY_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}")


@dataclass(frozen=True)
class Library:
    """An installed library of gene sets."""

    name: str
    description: str
    sets: int
    genes: int
    example_genes: list[str]
    sha256: str
    installed_at: str


class Libraries:
    """A library's file is a line of JSON that describes it, and then its sets. Every method blocks."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def install(self, name: str, sets: GeneSets, description: str = "") -> Library:
        """A library of that name is replaced. Results that used it keep their sets and its hash."""
        if not LIBRARY_NAME.fullmatch(name):
            fix = "Use up to 80 letters, digits, dots, hyphens and underscores, a letter or digit first."
            raise InputError(Fault(f"A library cannot be called {quoted(name)}.", fix, place="option name"))
        now, examples = datetime.now(UTC).isoformat(timespec="seconds"), sets.genes[:EXAMPLES].tolist()
        library = Library(name, description, len(sets.names), len(sets.genes), examples, sets.sha256, now)

        def dump(file: BinaryIO) -> None:
            file.write(json.dumps(vars(library)).encode() + b"\n")
            dump_gene_sets(replace(sets, source=name), file)

        self._store.write(_file(name), dump, shared=True)
        return library

    def remove(self, name: str) -> None:
        self.check((name,))
        self._store.delete([_file(name)])

    def names(self) -> list[str]:
        files = (file.removeprefix(f"{FOLDER}/") for file in self._store.listing(FOLDER))
        return sorted(file.removesuffix(SUFFIX) for file in files if file.endswith(SUFFIX))

    def installed(self) -> list[Library]:
        return [self._store.read(_file(name), _describe) for name in self.names()]

    def check(self, wanted: tuple[str, ...]) -> None:
        """Raise InputError unless all of these are installed."""
        names = self.names() if wanted else []
        if unknown := [name for name in wanted if name not in names]:
            fix = f"Use {listed(names, 50)}." if names else "None is: `mvcars libraries add` installs one."
            cause = f"No gene-set library {listed(unknown)} is installed."
            raise InputError(Fault(cause, fix, place="option gene_set_library"))

    def added_to(self, dataset: Dataset, options: Options) -> Dataset:
        """The dataset with the sets of the libraries that the options name, beside its own."""
        self.check(options.gene_set_library)
        chosen = [self._store.read(_file(name), _sets) for name in dict.fromkeys(options.gene_set_library)]
        hashes = dataset.hashes | {f"gene_set_library.{each.source}": each.sha256 for each in chosen}
        return replace(dataset, gene_sets=(*dataset.gene_sets, *chosen), hashes=hashes)


def _file(name: str) -> str:
    return f"{FOLDER}/{name}{SUFFIX}"


def _describe(file: BinaryIO) -> Library:
    return Library(**json.loads(file.readline()))


def _sets(file: BinaryIO) -> GeneSets:
    file.readline()
    return load_gene_sets(file)
