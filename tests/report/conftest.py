import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.utils import shuffle

from evergrow import GrowingRBFClassifier
from evergrow.report import write_report


@pytest.fixture
def ax():
    return Figure().add_subplot()


@pytest.fixture(scope="session")
def wine():
    return shuffle(*load_wine(return_X_y=True, as_frame=True), random_state=0)


@pytest.fixture(scope="session")
def streamed(wine):
    return GrowingRBFClassifier().partial_fit(*wine)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.pieces = set(), [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join("".join(self.pieces).split())
        links = [value for name, value in self.attributes if name in ("src", "href")]
        assert all(link.startswith("data:image/svg+xml;base64,") for link in links)
        self.pictures = [ElementTree.fromstring(base64.b64decode(x.split(",")[1])) for x in links]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.pieces.append(data)


@pytest.fixture
def page_of(tmp_path):
    def write(model, *data, **options):
        write_report(model, tmp_path / "page.html", *data, **options)
        return Page(tmp_path / "page.html")

    return write
