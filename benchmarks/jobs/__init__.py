"""Every job, by group."""

from benchmarks.jobs import dense, paths, sparse

GROUPS = {"dense": dense.JOBS, "paths": paths.JOBS, "sparse": sparse.JOBS}
DEFAULT_GROUPS = ("dense", "paths", "sparse")
JOBS = {job.name: job for jobs in GROUPS.values() for job in jobs}
