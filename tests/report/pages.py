"""Read a report back."""

import base64
from xml.etree import ElementTree

from bs4 import BeautifulSoup


def read_page(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def chart_texts(element):
    """Return every piece of text in the charts under an element."""
    images = [base64.b64decode(img["src"].partition(",")[2]) for img in element.select("img")]
    return [text for image in images for text in ElementTree.fromstring(image).itertext()]


def sections(page):
    return [section["id"] for section in page.select("section")]
