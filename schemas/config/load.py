"""Read remand.yaml, and work out the policy that it gives an agent."""

import os
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from remand.schemas.config.policy import Policy
from remand.schemas.config.root import Config
from remand.schemas.config.running_stack import running_broker
from remand.schemas.errors import ConfigError
from remand.schemas.loose_settings import tidy_settings
from remand.schemas.yaml_file import YamlFile

ConfigSource = Config | str | os.PathLike[str] | Mapping[str, Any] | None
DEFAULT_POLICY = "default"
KAFKA_VARIABLE = "REMAND_BOOTSTRAP_SERVERS"
REDIS_VARIABLE = "REMAND_REDIS_URL"

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_][A-Za-z0-9_]*)\}")


def as_config(source: ConfigSource) -> Config:
    """A Config from a path, a mapping in the file's form, or None for the defaults."""
    if isinstance(source, Config):
        return source
    if isinstance(source, Mapping):
        return parse_config(source)
    return load_config(None if source is None else Path(source))


def load_config(path: Path | None) -> Config:
    if path is None:
        return parse_config({})
    data = read_settings(path)
    try:
        # Links stay unresolved: Kubernetes updates a ConfigMap by swapping one.
        return parse_config(data, path.absolute().parent)
    except ConfigError as error:
        raise ConfigError(f"{path}: {error}") from None


def read_settings(path: Path) -> dict[str, Any]:
    """The file's settings as written: `${VAR}` is not filled in, and paths are still relative."""
    file = YamlFile(path)
    if not isinstance(file.data, dict | None):
        raise ConfigError(f"{path}: expected a map of settings, such as `policy: {{...}}`")
    return _tidy(file.data or {}, file)


def parse_config(data: Mapping[str, Any], folder: Path | None = None) -> Config:
    """Check the settings, fill in `${VAR}`, and make paths absolute from `folder`."""

    def absolute(path: str) -> str:
        return str((folder or Path.cwd()) / os.path.expanduser(path))

    data = _tidy(_expand(data), on_path=absolute)
    config = _with_addresses_from_environment(_convert(data, Config, ""))
    _check_policies(config)
    _check_input_topics(config)
    return config


def agent_pattern(config: Config, agent: str) -> str | None:
    """The first glob under `agents` that matches."""
    return next((pattern for pattern in config.agents if fnmatchcase(agent, pattern)), None)


def anyone_redacts(config: Config) -> bool:
    """For a record whose agent isn't known."""
    return any(compose_policy(config, *key).redact for key in policy_keys(config))


def policy_for(config: Config, agent: str, name: str = DEFAULT_POLICY) -> Policy:
    """The agent's policy. A name that the config no longer has gives the default one."""
    return compose_policy(config, agent_pattern(config, agent), name)


def compose_policy(config: Config, pattern: str | None, name: str) -> Policy:
    """`policy`, overridden by the named policy and then by the agent pattern's settings."""
    policy = config.policy
    overrides = [config.policies.get(name), config.agents[pattern] if pattern else None]
    if any(overrides):
        data = msgspec.to_builtins(policy)
        for override in overrides:
            data = _merge(data, override or {})
        policy = _convert(data, Policy, f"policy `{name}` for agents `{pattern or '*'}`: ")
    if policy.preset == "high_stakes":
        if not policy.referee.judges:
            raise ConfigError("`preset: high_stakes` needs a judge under `referee.judges`")
        return msgspec.structs.replace(policy, judge_all=True)
    return policy


def policy_keys(config: Config) -> list[tuple[str | None, str]]:
    """Every pair of agent pattern and policy name that can apply to an event."""
    names = [DEFAULT_POLICY, *config.policies]
    return [(pattern, name) for pattern in (None, *config.agents) for name in names]


def _merge(base: Mapping[str, Any], override: Mapping[str, Any]) -> dict[str, Any]:
    """Maps merge; anything else replaces."""
    merged = dict(base)
    for key, value in override.items():
        both_maps = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if both_maps else value
    return merged


def _tidy(
    data: Mapping[str, Any], file: YamlFile | None = None, on_path: Callable[[str], str] = str
) -> dict[str, Any]:
    """Overrides are partial, so they stay plain data, but they are tidied as policies."""
    tidied: dict[str, Any] = tidy_settings(data, Config, (), file, on_path=on_path)
    for section in ("agents", "policies"):
        if isinstance(tidied.get(section), dict):
            tidied[section] = {
                name: tidy_settings(override or {}, Policy, (section, name), file, on_path=on_path)
                for name, override in tidied[section].items()
            }
    return tidied


def _with_addresses_from_environment(config: Config) -> Config:
    """This is how `remand up` tells its workers and other commands of the servers it started."""
    # librdkafka has two names for this setting, and the rest of Remand looks for one.
    alias = {"metadata.broker.list": "bootstrap.servers"}
    kafka = {alias.get(key, key): value for key, value in config.kafka.items()}
    if "bootstrap.servers" not in kafka and (
        servers := os.environ.get(KAFKA_VARIABLE) or running_broker(config.data_path)
    ):
        kafka = {"bootstrap.servers": servers, **kafka}
    redis_url = config.redis_url or os.environ.get(REDIS_VARIABLE)
    return msgspec.structs.replace(config, kafka=kafka, redis_url=redis_url)


def _convert(data: Any, settings: type[Any], place: str) -> Any:
    try:
        # Lax, because a number that comes from `${VAR}` is a string.
        return msgspec.convert(data, settings, strict=False)
    except msgspec.ValidationError as error:
        raise ConfigError(place + str(error).replace("`$.", "`")) from None


def _expand(value: Any) -> Any:
    """Variables are filled in after parsing, so that a secret can hold any character."""
    if isinstance(value, str):
        return _VARIABLE.sub(_variable, value)
    if isinstance(value, Mapping):
        return {key: _expand(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_expand(item) for item in value]
    return value


def _variable(match: re.Match[str]) -> str:
    escaped, name = match.groups()
    if escaped:
        return match[0][1:]
    if name not in os.environ:
        raise ConfigError(f"the environment variable {name} is not set")
    return os.environ[name]


def _check_policies(config: Config) -> None:
    if DEFAULT_POLICY in config.policies:
        raise ConfigError(f"`policies.{DEFAULT_POLICY}` is taken: it is the name of `policy`")
    for name in (*config.split, *config.pinnable):
        if name != DEFAULT_POLICY and name not in config.policies:
            raise ConfigError(f"`split` or `pinnable` names `{name}`, which is not in `policies`")
    if sum(config.split.values()) > 1 + 1e-9:
        raise ConfigError("the shares under `split` add up to more than 1")
    for pattern, name in policy_keys(config):
        compose_policy(config, pattern, name)


def _check_input_topics(config: Config) -> None:
    own = [topic for topic in config.topics if topic != config.topics.outputs]
    own += config.topics.learning
    for entry in config.input.topics:
        try:
            pattern = re.compile(entry if entry.startswith("^") else re.escape(entry) + "$")
        except re.error as error:
            raise ConfigError(f"`input.topics`: `{entry}` is not a pattern: {error}") from None
        for topic in filter(pattern.match, own):
            raise ConfigError(
                f"`input.topics`: `{entry}` covers {topic}, so Remand would review its own records"
            )
