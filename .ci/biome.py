"""Runs Biome, the JavaScript linter and formatter. It is one program from conda-forge, and needs no Node."""

import os
import sys

from mvcars.cli.embedded import conda_forge_program

os.execv(conda_forge_program("biome=2.4", "biome"), ["biome", *sys.argv[1:]])
