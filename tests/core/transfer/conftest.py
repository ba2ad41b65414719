import pytest

from tests.support.archives import attach, image_block, png, upload_block
from tests.support.homes import add_session, empty_home


@pytest.fixture
def other(tmp_path):
    """An empty home to import into."""
    return empty_home(tmp_path / "other")


@pytest.fixture
def rich(home):
    """A session with two subagents, an image and an upload."""
    log = add_session(home, "购物车重构", turns=2, subagents=2)
    attach(home, log, image_block(home, png()), upload_block(home, b"a,b\n1,2\n", "数据.csv"))
    return log


@pytest.fixture
def export(cli, tmp_path):
    def run(*logs, suffix=".zip", options=(), **where):
        path = tmp_path / f"exported{suffix}"
        result = cli("export", *(getattr(log, "id", log) for log in logs), "-o", path, "--yes", *options, **where)
        assert result.status == 0, result.err
        return path

    return run
