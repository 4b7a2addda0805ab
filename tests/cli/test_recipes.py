"""Each recipe of the manual, run as it is written, finds the changes that its example holds."""

import re
import shlex
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import mvcars
from mvcars.cli import app
from mvcars.cli.example import ExperimentKind
from mvcars.simulate.experiments import EXPERIMENTS

PAGE = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
RECIPES = {
    section.partition("\n")[0]: "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))
    for section in PAGE.split("\n## ")
    if "```sh" in section
}


def run(line):
    done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0)


def test_every_kind_of_example_has_a_recipe():
    assert (
        list(EXPERIMENTS)
        == list(get_args(ExperimentKind))
        == ["two-groups", *re.findall(r"--kind (\S+)", PAGE)]
    )


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_recipe_finds_the_changes(recipe, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, *others = RECIPES[recipe].replace("\\\n", "").splitlines()
    suggested = run(first).stderr.splitlines()[-1].removesuffix(" --report report.html")
    for line in (*others, suggested):
        run(line)
    name = shlex.split(first)[2]
    truth = read(f"{name}/truth.tsv")["changed"]
    for table in (read(f"{name}.tsv"), read("results.tsv")):
        found, by_bh = table["discovery"], table["bh_q_value"] <= 0.05
        # The default example's changes are weak by design, to show what a second view adds.
        assert (found & truth).sum() > (0.4 * truth.sum() if "--kind" in first else (by_bh & truth).sum())
        assert (found & ~truth).sum() < 0.15 * found.sum()


def test_a_pooled_channel_with_no_condition_changes_nothing():
    given = EXPERIMENTS["tmt"](0).arguments
    values, sheet = given["primary"], given["samples"]
    pools = values.T.groupby(sheet["plex"]).mean().T
    pooled = pd.concat([sheet, pd.DataFrame({"plex": pools.columns}, pools.columns)])
    found = mvcars.analyze(**given | {"primary": values.join(pools), "samples": pooled})
    np.testing.assert_allclose(found.table["q_value"], mvcars.analyze(**given).table["q_value"])
