"""Reading rendered text with PaddleOCR's models, by inferd's pipeline and by RapidOCR."""

import json
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import SimpleQueue
from statistics import median

from harness import rendered
from harness.rapid_ocr import PADDLE_FILES, PIPELINE, Reading, rapid_ocr

from .. import CORES, BenchError, Unavailable, models
from ..contest import Contest
from ..environments import environment
from ..peers import INFERD, RAPIDOCR
from ..results import Bound, Goal, Section, Table
from ..server import Request, Server, serving

PER_KIND = 3
# A page is long work, so a turn is this many of them, however many seconds that takes.
PAGES_IN_A_TURN = 2 * CORES
MOST_WRONG_WHEN_TIMED = 0.01

Reader = Callable[[bytes], Reading]


def need_fonts() -> None:
    if not rendered.has_fonts():
        raise Unavailable("the fonts of scripts/packages.sh are not installed")


def pipeline() -> models.Model:
    for step, file in PADDLE_FILES.items():
        models.store(step, environment(RAPIDOCR.family).packages / "rapidocr/models" / file)
    folder = models.REPOSITORY / "ocr"
    folder.mkdir(exist_ok=True)
    (folder / "inferd.json").write_text(json.dumps(PIPELINE))
    return models.Model(folder)


def read_by(server: Server, file: bytes) -> Reading:
    started = time.perf_counter()
    reply = server.ask(Request("/v2/models/ocr/ocr", file))
    return Reading(json.loads(reply.body)["text"], time.perf_counter() - started)


@contextmanager
def readers(contest: Contest, *, loaded: bool) -> Iterator[dict[str, list[Reader]]]:
    """Each entrant's, of which each reads one picture at a time."""
    with ExitStack() as stack:
        server = stack.enter_context(serving(INFERD, pipeline()))
        found = {INFERD.name: [partial(read_by, server)] * (2 * CORES if loaded else 1)}
        if RAPIDOCR in contest.entrants(RAPIDOCR):
            python = environment(RAPIDOCR.family).program("python")
            threads = [1] * CORES if loaded else [CORES]
            found[RAPIDOCR.name] = [stack.enter_context(rapid_ocr(python, n)) for n in threads]
        yield found


def read_all(side_by_side: list[Reader], files: list[bytes]) -> list[Reading]:
    idle: SimpleQueue[Reader] = SimpleQueue()
    for reader in side_by_side:
        idle.put(reader)

    def read(file: bytes) -> Reading:
        reader = idle.get()
        try:
            return reader(file)
        finally:
            idle.put(reader)

    with ThreadPoolExecutor(len(side_by_side)) as pool:
        return list(pool.map(read, files))


def goal(work: str, unit: str, bound: Bound, target: float, figures: dict[str, float]) -> Goal:
    theirs = figures.get(RAPIDOCR.name, math.nan)
    return Goal(work, unit, bound, target, RAPIDOCR.name, figures[INFERD.name], theirs)


def accuracy(contest: Contest) -> Section:
    section = Section(
        "OCR, characters wrong",
        f"{PER_KIND} rendered pictures of each kind, read with PP-OCRv6's small models. The count "
        "is the edit distance from the true text, so spaces and the order of lines count too.",
    )
    need_fonts()
    samples = rendered.corpus(PER_KIND)
    columns = {"Characters": Counter()}
    for sample in samples:
        columns["Characters"][sample.kind] += len(rendered.comparable(sample.text))
    with readers(contest, loaded=True) as entrants:
        for name, each in entrants.items():
            columns[name] = Counter()
            readings = read_all(each, [sample.file for sample in samples])
            for sample, reading in zip(samples, readings, strict=True):
                columns[name][sample.kind] += rendered.characters_wrong(sample.text, reading.text)
    rows = [[kind, *(column[kind] for column in columns.values())] for kind in rendered.KINDS]
    section.tables = [Table(["Kind", *columns], rows)]
    totals = {name: column.total() for name, column in columns.items()}
    section.goals = [goal("OCR, characters wrong", "characters", Bound.AT_MOST, 1, totals)]
    return section


def one_page(page: rendered.Sample, each: list[Reader]) -> float:
    return each[0](page.file).seconds


def pages_a_second(page: rendered.Sample, each: list[Reader]) -> float:
    started = time.perf_counter()
    read_all(each, [page.file] * PAGES_IN_A_TURN)
    return PAGES_IN_A_TURN / (time.perf_counter() - started)


def measure(
    contest: Contest, page: rendered.Sample, section: Section, *, loaded: bool
) -> dict[str, float]:
    turn = pages_a_second if loaded else one_page
    with readers(contest, loaded=loaded) as entrants:
        # This also warms them up.
        read = {
            name: read_all(each, [page.file] * min(len(each), CORES))
            for name, each in entrants.items()
        }
        wrong = rendered.characters_wrong(page.text, read[INFERD.name][0].text)
        if wrong > MOST_WRONG_WHEN_TIMED * len(page.text):
            raise BenchError(f"inferd read {wrong} characters wrong")
        turns = {name: partial(turn, page, each) for name, each in entrants.items()}
        return {name: median(taken) for name, taken in contest.take_turns(turns, section).items()}


def speed(contest: Contest) -> Section:
    need_fonts()
    page = rendered.sample(rendered.dense)
    section = Section(
        "OCR, a dense page",
        f"A4 at 150 dots an inch as a PNG, with {len(page.lines)} lines and {len(page.text):,} "
        f"characters. A turn is one page, or under load {PAGES_IN_A_TURN}. inferd is asked over "
        "HTTP, and RapidOCR is timed inside its process.",
    )
    alone = measure(contest, page, section, loaded=False)
    rates = measure(contest, page, section, loaded=True)
    rows = [[name, alone[name], rates[name]] for name in alone]
    section.tables = [Table(["Reader", "Seconds for one page", "Pages/s under load"], rows)]
    section.goals = [
        goal("OCR, one dense page", "s", Bound.SOONER, 1.5, alone),
        goal("OCR, under load", "pages/s", Bound.AT_LEAST, 1.5, rates),
    ]
    return section
