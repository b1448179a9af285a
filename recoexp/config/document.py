"""A config that gathers its problems, so that the user sees them all at once."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from recoexp.config.models import Key, Model, problems_in
from recoexp.config.tree import Node, TreeError, parse_tree, tree_of
from recoexp.errors import ConfigError
from recoexp.files import decode

MAX_BYTES = 256_000
_MAX_SHOWN = 50

# A YAML file, or the same keys and values from a Python program.
ConfigSource = Path | Mapping[str, Any]

M = TypeVar("M", bound=Model)


class Document:
    """Call `parse`, then `complain` about whatever else is wrong, then `raise_problems`."""

    def __init__(self, source: ConfigSource) -> None:
        self._problems: dict[tuple[int, str], None] = {}  # each with its line, without repeats
        self._path = source if isinstance(source, Path) else None
        self.folder = self._path.parent if self._path else Path()
        try:
            if isinstance(source, Path):
                self._root, repeats = parse_tree(_read_text(source))
            else:
                self._root, repeats = tree_of(source), []
        except TreeError as error:
            raise ConfigError(self._located(error.line, str(error))) from None
        for node, problem in repeats:
            self._record(node.line, node.key, problem)

    def get(self, name: str, default: Any = None) -> Any:
        """The value of a top-level key, not yet validated."""
        return self._root.value[name].plain() if name in self._root.value else default

    def parse(self, model: type[M]) -> M:
        """The config without its invalid parts, so that later checks can look at the rest."""
        pruned = False
        while True:
            try:
                context = {"folder": self.folder, "pruned": pruned}
                return model.model_validate(self._root.plain(), context=context)
            except ValidationError as error:
                problems = problems_in(error)
            for key, text in problems:
                # After pruning, a key can be absent only because it was dropped.
                if not pruned or len(self._root.trail(key)) > len(key):
                    self.complain(key, text)
            trails = [self._root.trail(key) for key, _ in problems]
            if any(len(trail) == 1 for trail in trails):
                raise self._error()
            for trail in trails:
                _prune(trail)
            pruned = True

    def complain(self, key: Key, text: str) -> None:
        """Record a problem at a key of the config that `parse` returned."""
        trail = self._root.trail(key)
        node = trail[-1]
        rest = key[len(trail) - 1 :] if isinstance(node.value, dict) else ()
        self._record(node.line, (*node.key, *rest), text)

    def raise_problems(self) -> None:
        if self._problems:
            raise self._error()

    def _record(self, line: int, key: Key, text: str) -> None:
        name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in key)
        self._problems[line, f"{name.removeprefix('.')}: {text}" if name else text] = None

    def _error(self) -> ConfigError:
        problems = sorted(self._problems, key=lambda problem: problem[0])
        lines = [self._located(line, text) for line, text in problems[:_MAX_SHOWN]]
        if len(problems) > _MAX_SHOWN:
            lines.append(f"... and {len(problems) - _MAX_SHOWN:,} more.")
        return ConfigError("\n".join(lines))

    def _located(self, line: int, text: str) -> str:
        if self._path is None:
            return text
        return f"{self._path}:{line}: {text}"


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot read the config: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path}: over the limit of {MAX_BYTES:,} bytes for a config.")
    decoded = decode(content)
    if decoded is None:
        raise ConfigError(f"{path}: this is not a text file. Save the config as UTF-8.")
    return decoded[0]


def _prune(trail: list[Node]) -> None:
    """Drop the outermost list entry on the trail, or else its last node."""
    steps = list(pairwise(trail))
    parent, child = next((step for step in steps if isinstance(step[0].value, list)), steps[-1])
    if isinstance(parent.value, list):
        parent.value = [node for node in parent.value if node is not child]
    else:
        parent.value = {name: node for name, node in parent.value.items() if node is not child}
