import pytest

from gpsmith._tables import prediction_inputs, read_table, training_data


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Save text or bytes as a file, and read it as a table."""
    path = tmp_path_factory.mktemp("tables") / "data"

    def read(content, **flags):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **flags)

    return read


@pytest.fixture(scope="session")
def train(read):
    def train(content, target=None, columns=None, **flags):
        roles = {
            k: flags.pop(k) for k in ("categorical", "noise", "labels", "series") if k in flags
        }
        return training_data(read(content, **flags), target=target, columns=columns, **roles)

    return train


@pytest.fixture(scope="session")
def predict(read):
    def predict(content, kinds, known=None, **flags):
        return prediction_inputs(read(content, **flags), kinds, known)

    return predict


@pytest.fixture(scope="session")
def train_on_cells(train):
    """Read cells as the input column "x" of a file whose target counts the rows."""

    def train_on_cells(cells, delimiter=";", **flags):
        rows = "".join(f'"{cell}"{delimiter}{i}\n' for i, cell in enumerate(cells))
        return train(f"x{delimiter}y\n{rows}", **flags)

    return train_on_cells
