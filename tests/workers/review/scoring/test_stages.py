from remand.schemas.event import Event, Source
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


def premises_read(output, **bars):
    encoder = Doubter()
    scoring = Scoring(analyse(Event(output=output, sources=[SOURCE])), HEAD)
    scoring.read(Stage(1, most_risk=1, least_claim_risk=0, **bars), encoder, 32)
    return encoder.premises


def test_a_claim_is_read_only_if_the_reading_could_move_the_risk():
    assert premises_read(LONG, least_swing=0.05)
    assert not premises_read(LONG, least_swing=0.99)


def test_a_doubted_claim_is_read_with_more_context_only_if_the_doubt_matters():
    narrow, wide = premises_read(LONG, least_swing=0, least_relief=0.01)
    assert len(wide) > len(narrow)
    assert premises_read(LONG, least_swing=0, least_relief=0.99) == [narrow]


def test_a_short_output_is_read_whatever_the_swing():
    assert len(premises_read("Guests can borrow slides.", least_swing=1, least_relief=1)) == 2
