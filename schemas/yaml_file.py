"""YAML files, read with their line numbers so that an error can point at its place."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from remand.schemas.errors import ConfigError

Steps = Sequence[str | int]


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, which would silently drop settings. Keys and dates stay text."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    problem = f"`{key.value}` is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = self.DEFAULT_SCALAR_TAG
        return node


def _integer(loader: _Loader, node: yaml.ScalarNode) -> Any:
    """YAML 1.1 reads 012345 as octal and 12:30 as 750, which nobody means."""
    meant = re.fullmatch(r"[-+]?(0|[1-9][\d_]*|0x[\da-fA-F]+)", node.value)
    return loader.construct_yaml_int(node) if meant else node.value


_Loader.add_constructor("tag:yaml.org,2002:int", _integer)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


class YamlFile:
    """A file's `data`, which is None if it is empty. Raises ConfigError with file and line."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        try:
            content = self.path.read_bytes()
            loader = _Loader(content)
            self._root = loader.get_single_node()
            self.data: Any = self._root and loader.construct_document(self._root)
        except OSError as error:
            raise ConfigError(f"{path}: {error.strerror}") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise ConfigError(f"{path}:{line}: {_explain(error, content)}") from None
        except yaml.reader.ReaderError as error:
            problem = f"{error.reason} at position {error.position}"
            raise ConfigError(f"{path}: {problem}; save the file as UTF-8") from None
        except RecursionError:
            raise ConfigError(f"{path}: the file is nested too deeply") from None

    def place(self, steps: Steps) -> str:
        """`file:line` of the entry that these keys and indexes lead to, or the nearest above it."""
        return f"{self.path}:{self._find(steps)[0] + 1}"

    def spelling(self, steps: Steps) -> str | None:
        """A scalar as it was typed: `007` and `no` are text to someone who lists words."""
        node = self._find(steps)[1]
        return node.value if isinstance(node, yaml.ScalarNode) else None

    def _find(self, steps: Steps) -> tuple[int, yaml.Node | None]:
        node = self._root
        line = node.start_mark.line if node else 0
        for step in steps:
            entry = None
            if isinstance(node, yaml.MappingNode):
                entry = next((pair for pair in reversed(node.value) if pair[0].value == step), None)
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                entry = (node.value[step],) * 2 if step < len(node.value) else None
            if entry is None:
                return line, None
            line, node = entry[0].start_mark.line, entry[1]
        return line, node


def read_yaml(path: Path | str) -> Any:
    """The file's content, or None if it is empty."""
    return YamlFile(path).data


def _explain(error: yaml.MarkedYAMLError, content: bytes) -> str:
    problem = error.problem or "not YAML"
    if "'\\t'" in problem:
        return "YAML allows no tab here; use spaces"
    if (found := content.find(":\u00a0".encode())) >= 0:
        line = content.count(b"\n", 0, found) + 1
        return f"{problem}; line {line} has a no-break space after a colon, so use a plain one"
    if "escape" in problem:
        return f"{problem}; put text with backslashes in single quotes"
    if "mapping values are not allowed" in problem:
        return f"{problem}; check the indentation, and quote a value that holds `: `"
    if error.context and error.context_mark:
        return f"{problem}, {error.context} that starts on line {error.context_mark.line + 1}"
    return problem
