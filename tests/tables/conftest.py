import pytest

from fitline.tables import ReadOptions, read_table


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(save):
    """Text or any data as {name: values}, with levels spelt out and None for missing."""

    def read(data, target="y", categorical=(), drop=(), **options):
        data = save(data) if isinstance(data, str | bytes) else data
        options = ReadOptions(**options)
        with read_table(data, target, options, categorical=categorical, drop=drop) as table:
            columns = {}
            for name, profile in table.profiles.items():
                blocks = table.source([name]).map(lambda block: block.X[:, 0].tolist())
                columns[name] = [
                    None if v != v else profile.levels[int(v)] if profile.levels else v
                    for block in blocks
                    for v in block
                ]
            return columns

    return read


@pytest.fixture
def small_batches(monkeypatch):
    """A few rows to a batch, and nearly all of them in the scratch file."""
    monkeypatch.setattr("fitline.tables.delimited.CHUNK_BYTES", 64)
    monkeypatch.setattr("fitline.tables.store.MEMORY_BYTES", 300)


@pytest.fixture(params=["one batch", "small batches"])
def any_batches(request):
    if request.param == "small batches":
        request.getfixturevalue("small_batches")
