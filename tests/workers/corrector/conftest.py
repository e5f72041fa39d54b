import pytest

from remand.schemas.config.load import parse_config


@pytest.fixture
def configure(kafka_settings, tmp_path):
    def configure(agents=(), backend="lexical", **correction):
        policy = {"laya": {"backend": backend}, "correction": {"timeout_s": 300} | correction}
        own = {"data_dir": str(tmp_path), "policy": policy, "agents": dict(agents)}
        return parse_config(kafka_settings | own)

    return configure
