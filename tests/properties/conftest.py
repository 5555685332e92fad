import pytest


@pytest.fixture(scope="session")
def write(tmp_path_factory):
    """Writes a file, over that of the last example."""
    folder = tmp_path_factory.mktemp("properties")

    def write_file(name, data):
        (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return folder / name

    return write_file
