"""On the same models and rendered pictures, inferd reads no more characters wrong than RapidOCR."""

from collections.abc import Iterator

import pytest

from harness import rendered
from harness.client import model_path
from harness.ocr_models import add_pipeline
from harness.places import DEPS
from harness.process import Server, serving
from harness.protocol import Request
from harness.rapid_ocr import rapid_ocr

pytestmark = pytest.mark.ocr

PER_KIND = 3
# RapidOCR gets many wrong on some kinds, where merely matching it would show little.
MOST_WRONG = 0.02


@pytest.fixture(scope="module")
def reader(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with serving(add_pipeline(tmp_path_factory.mktemp("models"))) as server:
        yield server


@pytest.fixture(scope="module")
def peer():
    with rapid_ocr(DEPS / "peers/rapidocr/bin/python", threads=-1) as read:
        yield read


@pytest.mark.parametrize("script", rendered.SCRIPTS)
@pytest.mark.parametrize("layout", rendered.LAYOUTS, ids=lambda layout: layout.__name__)
def test_no_more_characters_are_wrong(reader, peer, layout, script):
    ours = theirs = characters = 0
    for number in range(PER_KIND):
        sample = rendered.sample(layout, script, number)
        reply = reader.post(model_path("ocr", "ocr"), Request(sample.file))
        assert reply.status == 200, reply.body
        ours += rendered.characters_wrong(sample.text, reply.json()["text"])
        theirs += rendered.characters_wrong(sample.text, peer(sample.file).text)
        characters += len(sample.text)
    assert ours <= theirs
    assert ours <= MOST_WRONG * characters
