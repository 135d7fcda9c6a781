"""What MkDocs adds to the site: the README, the changelog, and each command's help."""

import re
import subprocess
import sys
from pathlib import Path

from mkdocs.structure.files import File
from typer.main import get_command

from gpsmith._cli import app

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    for source, page in ("README.md", "index.md"), ("CHANGELOG.md", "changelog.md"):
        text = (ROOT / source).read_text("utf-8").replace("](docs/", "](")
        text = text.replace("](CHANGELOG.md", "](changelog.md")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown, **_):
    return re.sub(
        "<!-- help -->", lambda _: "".join(map(_help, get_command(app).commands)), markdown
    )


def _help(name):
    text = subprocess.check_output([sys.executable, "-m", "gpsmith", name, "--help"], text=True)
    return f"### {name}\n\n```text\n{text}```\n\n"
