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
class Node:
    """`value` is a scalar, a list of nodes or a dict of nodes."""

    value: Any
    line: int
    key: Key

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {name: child.plain() for name, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value

    def trail(self, key: Key) -> list["Node"]:
        """This node and those below it along `key`, as far as they exist."""
        nodes = [self]
        for step in key:
            if not isinstance(nodes[-1].value, dict | list):
                break
            try:
                child = nodes[-1].value[step]
            except (KeyError, IndexError, TypeError):
                break
            nodes.append(child)
        return nodes


class TreeError(Exception):
    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line = line


def parse_tree(text: str) -> tuple[Node, list[tuple[Node, str]]]:
    """The tree, and the keys that repeat an earlier one."""
    text = _PASTED_SPACES.sub(lambda spaces: " " * len(spaces[0]), text)
    try:
        _check_nesting(text)
        root = yaml.compose(text, Loader=yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        cause = ", ".join(filter(None, [error.context, error.problem]))
        hint = " Indent with spaces, not tabs." if "\\t" in cause else ""
        raise TreeError(mark.line + 1 if mark else 1, f"not valid YAML: {cause}.{hint}") from None
    except yaml.YAMLError as error:
        raise TreeError(1, f"not valid YAML: {str(error).splitlines()[0]}.") from None
    if not isinstance(root, yaml.MappingNode):
        raise TreeError(1, "this file must hold keys and values, as in `key: value`.")
    builder = _Builder()
    return builder.build(root, (), 1), builder.repeats


def tree_of(value: Any, key: Key = ()) -> Node:
    """The tree of Python values, in the types that YAML would give. All are on line 0."""
    _check_limits(len(key), 0, 0)
    if isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif _is_small_array(value):
        value = value.tolist()
    if isinstance(value, Mapping):
        value = {str(name): tree_of(item, (*key, str(name))) for name, item in value.items()}
    elif isinstance(value, list | tuple | range):
        _check_limits(0, len(value), 0)
        value = [tree_of(item, (*key, i)) for i, item in enumerate(value)]
    return Node(value, 0, key)


def _is_small_array(value: Any) -> bool:
    """Whether this is a NumPy scalar, or a short array or Series. Larger ones are data."""
    kind = type(value)  # a DataFrame has its columns as attributes, whatever they are called
    if not (hasattr(kind, "tolist") and hasattr(kind, "dtype")):
        return False
    return bool(value.size <= MAX_VALUES)


def _check_nesting(text: str) -> None:
    """Count on the event stream, because composing a deep document overflows the stack."""
    depth = 0
    for count, event in enumerate(yaml.parse(text, Loader=yaml.BaseLoader)):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        _check_limits(depth, count, event.start_mark.line + 1 if event.start_mark else 1)


def _check_limits(depth: int, count: int, line: int) -> None:
    if depth > MAX_DEPTH:
        raise TreeError(line, f"values are nested more than {MAX_DEPTH} deep, which is the limit.")
    if count > MAX_VALUES:
        raise TreeError(line, f"over the limit of {MAX_VALUES:,} values, with aliases expanded.")


class _Builder:
    def __init__(self) -> None:
        self.count = 0
        self.repeats: list[tuple[Node, str]] = []

    def build(self, source: yaml.Node, key: Key, line: int, depth: int = 0) -> Node:
        self.count += 1
        _check_limits(depth, self.count, line)
        if isinstance(source, yaml.MappingNode):
            return Node(self._mapping(source, key, depth), line, key)
        if isinstance(source, yaml.SequenceNode):
            items = [
                self.build(item, (*key, i), item.start_mark.line + 1, depth + 1)
                for i, item in enumerate(source.value)
            ]
            return Node(items, line, key)
        assert isinstance(source, yaml.ScalarNode)
        return Node(source.value if source.style else _scalar(source.value), line, key)

    def _mapping(self, source: yaml.MappingNode, key: Key, depth: int) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for name, value in source.value:
            line = name.start_mark.line + 1
            if not isinstance(name, yaml.ScalarNode):
                raise TreeError(line, "a key must be text.")
            if name.value == "<<":
                for part in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                    if not isinstance(part, yaml.MappingNode):
                        raise TreeError(line, '"<<" merges keys and values only.')
                    merged = self.build(part, key, line, depth + 1).value | merged
                continue
            node = self.build(value, (*key, name.value), line, depth + 1)
            if (first := own.setdefault(name.value, node)) is not node:
                self.repeats.append((node, f"this key is already set on line {first.line}."))
        return merged | own


def _scalar(text: str) -> object:
    """YAML 1.2's reading: `1e-3` is a number, `010` is ten, `no` and `12:00:00` are text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _WHOLE.fullmatch(text):
        return int(text)
    if _SCIENTIFIC_WHOLE.fullmatch(text):
        return int(float(text))
    return float(text) if _NUMBER.fullmatch(text) else text
