"""What a command line names: a config's data sets, a ratings file, or a built-in data set."""

from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import ConfigDict

from recoexp.config import Document, Items, Model
from recoexp.errors import ConfigError, nearest
from recoexp.loading.spec import BUILTINS, DatasetSpec


class DataConfig(Model):
    """The part of any study's config that says what to read."""

    model_config: ClassVar[ConfigDict] = ConfigDict(extra="allow")

    datasets: Items[DatasetSpec]


C = TypeVar("C", bound=DataConfig)


def open_source(source: str, model: type[C]) -> tuple[C, Path]:
    """The config, and the folder that its paths start from."""
    if source.lower().endswith((".yaml", ".yml")):
        return _read_config(Path(source), model), Path(source).parent
    if source in BUILTINS and not Path(source).is_file():
        return model.model_validate({"datasets": [source]}), Path()
    if not _exists(source):
        match = nearest(source, [*BUILTINS, *_files_beside(source)])
        hint = f'Did you mean "{match}"?' if match else f"Built in are: {', '.join(BUILTINS)}."
        raise ConfigError(f"{source}: there is no such file or built-in data set. {hint}")
    return model.model_validate({"datasets": [{"path": str(Path(source))}]}), Path()


def _exists(source: str) -> bool:
    try:
        return bool(source.strip()) and Path(source).exists()
    except OSError as error:
        raise ConfigError(f"{source}: cannot read this file: {error.strerror}.") from None


def _files_beside(source: str) -> list[str]:
    return [str(path) for path in Path(source).parent.glob("*")]


def _read_config(path: Path, model: type[C]) -> C:
    document = Document(path)
    config = document.parse(model)
    # The study's own keys pass unchecked, but a slip in one of ours must not.
    for key in config.model_extra or {}:
        if match := nearest(key, model.model_fields):
            document.complain((key,), f'"{key}" is not a key here. Did you mean "{match}"?')
    names = [spec.name for spec in config.datasets]
    for i, name in enumerate(names):
        if name in names[:i]:
            document.complain(("datasets", i), f'the name "{name}" is taken. Set another name.')
    document.raise_problems()
    return config
