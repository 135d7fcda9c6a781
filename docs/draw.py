"""Draw the tutorials' plots again: python docs/draw.py."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib import pyplot

ROOT = Path(__file__).resolve().parents[1]


def run_page(page, folder):
    """Run a page's Python examples in `folder`, and return what their comments say they print."""
    script = "".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    shutil.copytree(ROOT / "examples", Path(folder, "examples"))
    with chdir(folder):
        exec(script, {})
    pyplot.close("all")  # or the next page would draw on this one's figure
    return re.findall(r"print\(.*  # (.*)", script)


if __name__ == "__main__":
    for page in (ROOT / "docs" / "tutorials").glob("*.md"):
        with TemporaryDirectory() as folder:
            run_page(page, folder)
            shutil.copy(Path(folder, f"{page.stem}.png"), page.parent)
