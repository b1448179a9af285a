"""A config that gathers its problems, so that the user sees them all at once."""

from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from recoexp.config.models import Key, Model, problems_in
from recoexp.config.tree import ConfigNode, TreeError, parse_tree, tree_of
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
        # The line and the text of each problem. A dict keeps their order and drops repeats.
        self._problems: dict[tuple[int, str], None] = {}
        self._path: Path | None = None
        self.folder = Path()  # where the config's relative paths start
        try:
            if isinstance(source, Path):
                self._path, self.folder = source, source.parent
                self._root, repeats = parse_tree(_read_text(source))
            else:
                self._root, repeats = tree_of(source), []
        except TreeError as error:
            raise ConfigError(self._located(error.line, str(error))) from None
        for node, problem in repeats:
            self._record(node.line, node.key, problem)

    def get(self, name: str, default: Any = None) -> Any:
        """The value of a top-level key, not yet validated."""
        if name not in self._root.value:
            return default
        return self._root.value[name].plain()

    def parse(self, model: type[M]) -> M:
        """Validate the config, and record what is wrong with it.

        Invalid parts are dropped and the rest is validated again, so that later checks can still
        look at that rest. If a problem concerns the whole config, the error is raised at once.
        """
        pruned = False
        while True:
            try:
                context = {"folder": self.folder, "pruned": pruned}
                return model.model_validate(self._root.plain(), context=context)
            except ValidationError as error:
                problems = problems_in(error)
            trails = []
            for key, text in problems:
                trail = self._root.trail(key)
                trails.append(trail)
                # After pruning, a key can be absent only because it was dropped.
                key_exists = len(trail) > len(key)
                if key_exists or not pruned:
                    self.complain(key, text)
            if any(len(trail) == 1 for trail in trails):
                raise self._error()
            for trail in trails:
                _prune(trail)
            pruned = True

    def complain(self, key: Key, text: str) -> None:
        """Record a problem at a key of the config that `parse` returned."""
        trail = self._root.trail(key)
        node = trail[-1]
        # The node's own key is shown, as pruning may have moved the entries of a list.
        shown_key = node.key
        if isinstance(node.value, dict):
            shown_key += key[len(trail) - 1 :]  # the steps that the config lacks, if any
        self._record(node.line, shown_key, text)

    def raise_problems(self) -> None:
        if self._problems:
            raise self._error()

    def _record(self, line: int, key: Key, text: str) -> None:
        if key:
            text = f"{key_text(key)}: {text}"
        self._problems[line, text] = None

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


def key_text(key: Key) -> str:
    """A key as messages show it, such as "methods[2].params"."""
    text = ""
    for step in key:
        if isinstance(step, int):
            text += f"[{step}]"
        else:
            text += f".{step}"
    return text.removeprefix(".")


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


def _prune(trail: list[ConfigNode]) -> None:
    """Drop the outermost list entry on the trail, or else its last node."""
    for parent, child in pairwise(trail):
        if isinstance(parent.value, list):
            parent.value = [node for node in parent.value if node is not child]
            return
    parent, child = trail[-2:]
    parent.value = {name: node for name, node in parent.value.items() if node is not child}
