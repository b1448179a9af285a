"""YAML text as a tree of values that know their line and their key."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import yaml

from recoexp.config.models import Key

MAX_DEPTH = 20
MAX_VALUES = 100_000

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
# A config copied from a web page has no-break spaces where YAML needs plain ones.
_PASTED_SPACES = re.compile(r"(?:^|(?<=[:,-]))[ \xa0]+", re.MULTILINE)
_WHOLE = re.compile(r"[-+]?[0-9]{1,40}")
_SCIENTIFIC_WHOLE = re.compile(r"[-+]?[0-9]{1,15}[eE]\+?[0-9]")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")


@dataclass
class ConfigNode:
    """A value in a config, with its place. `value` is a scalar, or a list or a dict of nodes."""

    value: Any
    line: int
    key: Key

    def plain(self) -> Any:
        """The value as ordinary lists and dicts."""
        if isinstance(self.value, dict):
            return {name: child.plain() for name, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def trail(self, key: Key) -> list["ConfigNode"]:
        """This node and those below it along `key`, as far as they exist."""
        nodes = [self]
        for step in key:
            children = nodes[-1].value
            if isinstance(children, list):
                children = dict(enumerate(children))
            if not isinstance(children, dict) or step not in children:
                break
            nodes.append(children[step])
        return nodes


class TreeError(Exception):
    """A problem at a line that keeps the config from being read at all."""

    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line = line


def parse_tree(text: str) -> tuple[ConfigNode, list[tuple[ConfigNode, str]]]:
    """The tree of a YAML text, and a message for each key that repeats an earlier one."""
    text = _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        _check_nesting(text)
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        message = f"not valid YAML: {cause}."
        if "\\t" in cause:
            message += " Indent with spaces, not tabs."
        raise TreeError(_line_of(error.problem_mark), message) from None
    except yaml.YAMLError as error:
        raise TreeError(1, f"not valid YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(root, yaml.MappingNode):
        raise TreeError(1, "this file must hold keys and values, as in `key: value`.")
    builder = _TreeBuilder()
    return builder.build(root, (), 1), builder.repeats


def _line_of(mark: Any) -> int:
    """The line, counted from 1, of a place that PyYAML marked."""
    if mark is None:
        return 1
    return int(mark.line) + 1


def tree_of(value: Any, key: Key = ()) -> ConfigNode:
    """The tree of Python values, in the types that YAML would give. All are on line 0."""
    _check_depth(len(key), line=0)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif _is_small_array(value):
        value = value.tolist()
    if isinstance(value, Mapping):
        value = {str(name): tree_of(item, (*key, str(name))) for name, item in value.items()}
    elif isinstance(value, list | tuple | range):
        _check_count(len(value), line=0)
        value = [tree_of(item, (*key, i)) for i, item in enumerate(value)]
    return ConfigNode(value, 0, key)


def _is_small_array(value: Any) -> bool:
    """Whether this is a NumPy scalar, or a short array or Series. Larger ones are data."""
    kind = type(value)  # a DataFrame has its columns as attributes, whatever they are called
    if not (hasattr(kind, "tolist") and hasattr(kind, "dtype")):
        return False
    return bool(value.size <= MAX_VALUES)


def _check_nesting(text: str) -> None:
    """Check the limits on the parser's events, as building a deep tree overflows the stack."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader=yaml.BaseLoader)):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        line = _line_of(event.start_mark)
        _check_depth(depth, line)
        _check_count(count, line)


def _check_depth(depth: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise TreeError(line, f"values are nested more than {MAX_DEPTH} deep, which is the limit.")


def _check_count(count: int, line: int) -> None:
    if count > MAX_VALUES:
        raise TreeError(line, f"over the limit of {MAX_VALUES:,} values, with aliases expanded.")


class _TreeBuilder:
    """Turns PyYAML's nodes into ours, and counts the values, as aliases can multiply them."""

    def __init__(self) -> None:
        self.count = 0
        self.repeats: list[tuple[ConfigNode, str]] = []

    def build(self, source: yaml.Node, key: Key, line: int, depth: int = 0) -> ConfigNode:
        self.count += 1
        _check_depth(depth, line)
        _check_count(self.count, line)
        if isinstance(source, yaml.MappingNode):
            return ConfigNode(self._mapping(source, key, depth), line, key)
        if isinstance(source, yaml.SequenceNode):
            items = [
                self.build(item, (*key, i), _line_of(item.start_mark), depth + 1)
                for i, item in enumerate(source.value)
            ]
            return ConfigNode(items, line, key)
        assert isinstance(source, yaml.ScalarNode)
        if source.style:  # in quotes or a block, so it is text whatever it says
            return ConfigNode(source.value, line, key)
        return ConfigNode(_scalar(source.value), line, key)

    def _mapping(self, source: yaml.MappingNode, key: Key, depth: int) -> dict[str, ConfigNode]:
        own: dict[str, ConfigNode] = {}
        merged: dict[str, ConfigNode] = {}
        for name, value in source.value:
            line = _line_of(name.start_mark)
            if not isinstance(name, yaml.ScalarNode):
                raise TreeError(line, "a key must be text.")
            if name.value == "<<":
                parts = [value]
                if isinstance(value, yaml.SequenceNode):
                    parts = value.value
                for part in parts:
                    if not isinstance(part, yaml.MappingNode):
                        raise TreeError(line, '"<<" merges keys and values only.')
                    merged = self.build(part, key, line, depth + 1).value | merged
                continue
            node = self.build(value, (*key, name.value), line, depth + 1)
            if name.value in own:
                first_line = own[name.value].line
                self.repeats.append((node, f"this key is already set on line {first_line}."))
            else:
                own[name.value] = node
        return merged | own


def _scalar(text: str) -> object:
    """Read a bare value as YAML 1.2 does: `1e-3` is a number, `010` is ten, and `no` is text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _WHOLE.fullmatch(text):
        return int(text)
    if _SCIENTIFIC_WHOLE.fullmatch(text):
        return int(float(text))
    if _NUMBER.fullmatch(text):
        return float(text)
    return text
