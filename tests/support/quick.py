"""`pytest --quick`: only the tests that need no server, other process or downloaded model."""

import inspect

import pytest

SERVER_FIXTURES = {"kafka", "postgres", "redis_server", "spacy_models"}
# A fixture with one of these parameters asks for its server only when it runs.
SERVER_PARAMETERS = {"postgresql", "redis"}
# A test file that imports from one of these starts other programs.
PROCESS_MODULES = (
    "subprocess",
    "multiprocessing",
    "playwright",
    "remand.programs",
    "remand.streams.local",
    "tests.support.command",
    "tests.support.kubernetes",
    "tests.support.llama",
    "tests.support.programs",
    "tests.support.prometheus",
)


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="no servers, processes or models")


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        heavy = {module for module in {item.module for item in items} if starts_programs(module)}
        slow = {item for item in items if item.module in heavy or is_slow(item)}
        config.hook.pytest_deselected(items=list(slow))
        items[:] = [item for item in items if item not in slow]


def starts_programs(module):
    origins = (
        value.__name__ if inspect.ismodule(value) else value.__module__
        for value in vars(module).values()
        if inspect.ismodule(value) or inspect.isroutine(value) or inspect.isclass(value)
    )
    return any((origin or "").startswith(PROCESS_MODULES) for origin in origins)


def is_slow(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return bool(
        SERVER_FIXTURES.intersection(item.fixturenames)
        or any(
            value in SERVER_PARAMETERS for value in parameters.values() if isinstance(value, str)
        )
    )


@pytest.fixture(scope="session", autouse=True)
def no_models_when_quick(pytestconfig):
    """The default policy loads a model, so only running a test shows whether it needs one."""
    with pytest.MonkeyPatch.context() as patch:
        if pytestconfig.getoption("quick"):
            patch.setattr("huggingface_hub.hf_hub_download", skip_download)
        yield


def skip_download(*_, **__):
    pytest.skip("needs a model")
