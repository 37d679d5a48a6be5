import pytest
from running.shop import Shop


@pytest.fixture
def shop(tmp_path):
    """A folder with no policy yet."""
    shop = Shop(tmp_path.resolve() / "shop")
    (shop / "plangate.yaml").unlink()
    yield shop
    shop.close()
