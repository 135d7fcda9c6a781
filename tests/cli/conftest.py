import pytest
from cli.running import monthly_sales


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Work in a new folder that holds sales.csv."""
    monkeypatch.chdir(tmp_path)
    monthly_sales().to_csv("sales.csv", index=False)
    return tmp_path
