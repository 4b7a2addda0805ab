"""How often mvcars is wrong, and how much it finds, on data whose truth is known."""

import os

# The draws run in parallel, one to a core. This must come before NumPy is loaded.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
