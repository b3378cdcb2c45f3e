import pytest

from fitline.metrics import labels, passes, tally


@pytest.fixture(scope="module", params=["whole", "in pieces"])
def any_size(request):
    """Run a test again with sizes so small that a few rows take the paths of long inputs."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "in pieces":
            patch.setattr(passes, "PIECE", 8)
            patch.setattr(tally, "PIECE", 4)
            patch.setattr(tally, "_FEW_ROWS", 0)
            patch.setattr(labels, "PIECE", 8)
            patch.setattr(labels, "_SAMPLE", 4)
        yield
