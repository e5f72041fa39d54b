"""What the tests of the SDK integrations share."""

import pytest

# Rules alone decide here, so that these tests say nothing of any model's accuracy.
RULES = """
rules:
  - id: window
    name: Returns are not taken for 90 days
    level: hard
    condition: "'90 days' in output"
  - {id: promise, level: hard, stages: [input], condition: "'Promise' in query"}
"""


@pytest.fixture
def agent_model():
    from tests.support.agent_model import AgentModel

    with AgentModel() as model:
        yield model


@pytest.fixture(scope="session")
def lexical_reviewer():
    from remand import Reviewer

    with Reviewer(
        {"policy": {"laya": {"backend": "lexical"}, "sampling": {"rate": 0}}}
    ) as reviewer:
        yield reviewer


@pytest.fixture
def rules_policy(tmp_path):
    """A policy that fails an output with "90 days" in it, and a request with "Promise"."""
    (tmp_path / "rules.yaml").write_text(RULES)
    return {
        "rules": ["builtin:default", str(tmp_path / "rules.yaml")],
        "laya": {"backend": "none"},
        "sampling": {"rate": 0},
    }


@pytest.fixture
def rules_gate(rules_policy):
    from remand.integrations.gate import Gate

    with Gate({"policy": rules_policy}, deadline_s=120) as gate:
        yield gate


@pytest.fixture
def kept(caplog):
    """A Publisher that keeps its events in `.events`, as Laya would read them."""
    from remand.schemas.content import tool_calls
    from remand.schemas.readers.decode import EventReader
    from remand.streams.publisher import Publisher

    class Keeper(Publisher):
        def __init__(self):
            self.events = []

        @property
        def answers(self):
            return [event for event in self.events if event.stage != "tool_call"]

        @property
        def calls(self):
            return [call for event in self.events for call in tool_calls(event)]

        def publish(self, event):
            self.events.append(EventReader().read(event, "no-id"))

    yield Keeper()
    # Hooks swallow their faults, which would otherwise pass unseen.
    assert not [r.message for r in caplog.get_records("call") if r.name == "remand.integrations"]


@pytest.fixture
def broken_publisher():
    from remand.streams.publisher import Publisher

    class Broken(Publisher):
        def __init__(self):
            pass

        def publish(self, event):
            raise RuntimeError(event.output)

    return Broken()
