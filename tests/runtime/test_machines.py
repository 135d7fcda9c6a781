"""What differs from one machine to the next: its memory, and the width of its vectors."""

from pathlib import Path

import pytest

from gpsmith._kernels import compiler
from gpsmith._runtime import memory


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/", {"memory.max": "5000"}),
        ("0::/job/step", {"job/memory.max": "5000\n", "job/step/memory.max": "max\n"}),
        ("3:cpu:/\n2:memory:/docker/1f", {"memory/memory.limit_in_bytes": "5000"}),
    ],
    ids=["container", "batch job", "cgroup v1"],
)
def test_a_control_groups_limit_counts(monkeypatch, folder, membership, files):
    monkeypatch.setattr(memory, "_GROUPS", folder)
    monkeypatch.setattr(memory, "_MEMBERSHIP", Path("cgroup"))
    assert memory.memory_limit() > 1e8
    for name, text in {"cgroup": membership, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    assert memory.memory_limit() == 5000


def test_each_vector_width_is_cached_in_files_of_its_own(monkeypatch, folder):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(folder))
    for width in 16, 32:

        def loop():
            return width  # noqa: B023

        monkeypatch.setattr(compiler, "WIDTH", width)
        assert compiler.compiled(loop)() == width
    assert len(list(folder.rglob("*.nbi"))) == 2
