"""What OpenAI's server holds for a model call of the Agents SDK, which tells a hook none of it."""

from functools import wraps
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from remand.schemas.readers.requests import held_for_call

# By the id of the list that each last sent, which is the very list that a hook is given.
_trackers: WeakValueDictionary[int, Any] = WeakValueDictionary()


class ServerIds(NamedTuple):
    previous_response_id: str | None = None
    conversation: str | None = None


def server_ids(items: Any) -> ServerIds:
    """The ids that go to the model with these input items."""
    tracker = _trackers.get(id(items))
    if tracker is None or tracker.remand_sent is not items:
        return ServerIds()
    return ServerIds(tracker.previous_response_id, tracker.conversation_id)


def held_for_agent(agent: Any) -> list[str]:
    settings = agent.model_settings
    given = {**(settings.extra_args or {}), "extra_body": settings.extra_body}
    return held_for_call(given) + ["prompt"] * bool(agent.prompt)


def keep_server_ids() -> None:
    """Only the run's private tracker has them: not its context, its config or the response."""
    # Imported here, so that an SDK that moves it costs a logged fault and not the whole hook.
    from agents.run_internal.oai_conversation import OpenAIServerConversationTracker

    kind: Any = OpenAIServerConversationTracker
    mark = kind.mark_input_as_sent
    if hasattr(mark, "keeps_server_ids"):
        return

    @wraps(mark)
    def mark_input_as_sent(tracker: Any, items: Any, *args: Any, **kwargs: Any) -> Any:
        tracker.remand_sent = items
        _trackers[id(items)] = tracker
        return mark(tracker, items, *args, **kwargs)

    vars(mark_input_as_sent)["keeps_server_ids"] = True
    kind.mark_input_as_sent = mark_input_as_sent
