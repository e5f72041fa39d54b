import msgspec
import pytest

from remand.schemas.content import partial_evidence
from remand.schemas.event import Source
from remand.schemas.readers.conversation import MAX_SOURCES, Conversation
from remand.schemas.readers.decode import EventReader
from remand.schemas.readers.messages import call, result


def test_the_newest_sources_are_kept_and_the_rest_counted():
    conversation = Conversation()
    numbers = range(MAX_SOURCES + 5)
    conversation.add_steps((call(n, "count", {}), result(n, "count", n)) for n in numbers)
    event = conversation.event("Done.")
    assert (event.sources[0].text, event.metadata) == ("5", {"sources_cut": 5})
    assert partial_evidence(event) == ["/sources"]
    conversation = Conversation()
    conversation.documents = [Source("退货期限是三十天")]
    assert conversation.event("Done.", share=10.5 / 3e6).sources == [Source("退货期")]


def test_a_long_conversation_keeps_its_prompt_and_its_end_and_fits_an_event():
    conversation = Conversation()
    said = [{"role": "user", "content": f"{n} " + "字" * 20_000} for n in range(100)]
    conversation.set_prompt([*said, {"role": "user", "content": "So?"}], "Be brief.")
    conversation.documents = [Source(f"{n} " + "x" * 100_000) for n in range(50)]
    event = EventReader().read(msgspec.json.encode(conversation.event("Yes.")), "e")
    assert (event.history[0]["content"], event.history[-1]) == ("Be brief.", said[-1])
    assert (event.query, event.partial) == ("So?", ["/sources", "/history"])


@pytest.mark.parametrize(
    ("content", "text", "is_partial"),
    [
        (
            [{"type": "text", "text": "A."}, {"type": "input_image", "image_url": "data:"}],
            "A.",
            True,
        ),
        ({"type": "image", "data": "AAAA"}, "", True),
        ({"content": [{"type": "text", "text": "A."}], "isError": False}, "A.", False),
        ([{"type": "file", "name": "a.txt"}], '[{"type":"file","name":"a.txt"}]', False),
        ([], "[]", False),
    ],
)
def test_a_tools_result_keeps_its_data_and_drops_its_media(content, text, is_partial):
    found = result("c", "tool", content)
    assert (found.text, found.is_partial) == (text, is_partial)


def test_a_templates_own_facts_stay_and_its_documents_count_once():
    policy = Source("Returns are taken\nfor 30 days.")
    conversation = Conversation()
    conversation.set_prompt(f"Customer: Ann. {[policy.text]} Returns?")
    conversation.documents, conversation.query = [policy], "Returns?"
    event = conversation.event("Yes.")
    assert (event.query, event.sources) == ("Returns?", [policy])
    assert event.history == [{"role": "user", "content": "Customer: Ann. [] Returns?"}]
