from remand.schemas.event import Event, Source
from remand.workers.review.document.document import Document
from remand.workers.review.models.pair import NliScore
from remand.workers.review.scoring.head import DEFAULT_HEAD, read_head
from remand.workers.review.scoring.lexical.analysis import analyse
from remand.workers.review.scoring.stages import Scoring, Stage

HEAD, _ = read_head(DEFAULT_HEAD)
THINGS = ["towels", "lockers", "showers", "lessons", "lanes", "slides", "floats", "goggles"]
SENTENCES = [
    f"The pool on the edge of the old town has {thing} for its guests." for thing in THINGS
]
SOURCE = Source(" ".join(SENTENCES))
LONG = " ".join([*SENTENCES[:4], "Guests of the pool can borrow slides."])


class Doubter:
    def __init__(self):
        self.premises = []

    def read(self, premise, hypothesis):
        self.premises.append(premise)
        return NliScore(0.05)


def premises_read(output, least_swing):
    encoder = Doubter()
    scoring = Scoring(analyse(Document(Event(output=output, sources=[SOURCE]))), HEAD)
    scoring.read(Stage(1, 1, least_swing, least_claim_risk=0), encoder, 32)
    return encoder.premises


def test_a_claim_is_read_only_if_the_reading_could_move_the_risk():
    assert len(premises_read(LONG, least_swing=0.05)) == 1
    assert not premises_read(LONG, least_swing=0.99)


def test_a_short_output_gets_twice_the_reads():
    assert len(premises_read("Guests can borrow slides. Guests can rent lanes.", 0.05)) == 2
