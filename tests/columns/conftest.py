import pytest

from fitline.solvers import choose


@pytest.fixture(params=["direct", "iterative"])
def method(request, monkeypatch):
    """Small data take the route that their size would, or that of far larger data."""
    if request.param == "direct":
        monkeypatch.setattr(choose, "_cost_in_steps", lambda *_: 0)
    else:
        monkeypatch.setattr(choose, "MOST_MATRIX_SIDE", 0)
    return request.param
