"""Reading, profiling and writing tables.

To fit:

    with read_table("houses.csv", "price", ReadOptions(), drop=["note"]) as table:
        table.n_rows, table.target, table.profiles       # a Profile for each column, by name
        source = table.source(["price", "area", "city"])  # blocks of float64 rows

To predict, keep each `Profile.field` with the model, then:

    batches = read_batches("new.csv", fields, ReadOptions())
    results = ((batch, {"prediction": predict(batch.X)}) for batch in batches)
    write_results(results, "out.csv", inputs=["new.csv"])   # or: attach_results(data, results)

Data is a path, a glob, a list of those, or a pandas, polars, Arrow or Dask table. Whatever
is wrong with it raises `InputError`.
"""

import os
import sys

if sys.platform == "linux":
    import resource

    # Arrow's own allocator reserves a gigabyte of addresses. It is chosen when Arrow is imported.
    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")

from fitline.tables.batches import UNSEEN, Batch, read_batches
from fitline.tables.files import check_output, input_paths, replacing
from fitline.tables.output import attach_results, write_results
from fitline.tables.schema import Field, Profile, ReadOptions
from fitline.tables.spelling import MISSING, SPACES, level_key
from fitline.tables.table import Table, read_table

__all__ = [
    "MISSING",
    "SPACES",
    "UNSEEN",
    "Batch",
    "Field",
    "Profile",
    "ReadOptions",
    "Table",
    "attach_results",
    "check_output",
    "input_paths",
    "level_key",
    "read_batches",
    "read_table",
    "replacing",
    "write_results",
]
