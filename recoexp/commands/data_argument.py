"""The argument of `describe` and `export`: a config, a ratings file, or a built-in data set."""

from pathlib import Path
from typing import ClassVar, TypeVar

from pydantic import ConfigDict

from recoexp.config import Document, Items, Model
from recoexp.errors import ConfigError, nearest, suggest
from recoexp.loading.spec import BUILTINS, DatasetSpec


class DataConfig(Model):
    """The part of any study's config that says what to read. Other keys are ignored."""

    model_config: ClassVar[ConfigDict] = ConfigDict(extra="allow")

    datasets: Items[DatasetSpec]


C = TypeVar("C", bound=DataConfig)


def read_data_argument(argument: str, model: type[C]) -> tuple[C, Path]:
    """Return the config that the argument stands for, and the folder that its paths start from."""
    path = Path(argument)
    if argument.lower().endswith((".yaml", ".yml")):
        return _read_config(path, model), path.parent
    if argument in BUILTINS and not path.is_file():
        return model.model_validate({"datasets": [argument]}), Path()
    if not _exists(argument):
        raise ConfigError(
            f"{argument}: there is no such file or built-in data set. {_suggestion(argument)}"
        )
    return model.model_validate({"datasets": [{"path": str(path)}]}), Path()


def chosen_name(names: list[str], argument: str, name: str | None) -> str:
    """The data set that --dataset names. A config that has only one needs no such option."""
    if name is None:
        if len(names) > 1:
            raise ConfigError(
                f"{argument} has {len(names)} data sets, and a file holds one. "
                f"Add --dataset with one of: {', '.join(names)}."
            )
        return names[0]
    if name not in names:
        raise ConfigError(f'{argument} has no data set "{name}". {suggest(name, names)}')
    return name


def _exists(argument: str) -> bool:
    if not argument.strip():  # Path would take empty text for the working directory
        return False
    try:
        return Path(argument).exists()
    except OSError as error:
        raise ConfigError(f"{argument}: cannot read this file: {error.strerror}.") from None


def _suggestion(argument: str) -> str:
    files_beside = [str(path) for path in Path(argument).parent.glob("*")]
    match = nearest(argument, [*BUILTINS, *files_beside])
    if match:
        return f'Did you mean "{match}"?'
    return f"The built-in data sets are: {', '.join(BUILTINS)}."


def _read_config(path: Path, model: type[C]) -> C:
    document = Document(path)
    config = document.parse(model)
    # The study's own keys are not checked, but a misspelling of one that we read must be refused.
    for key in config.model_extra or {}:
        match = nearest(key, model.model_fields)
        if match:
            document.complain((key,), f'"{key}" is not a key here. Did you mean "{match}"?')
    names = [spec.name for spec in config.datasets]
    for i, name in enumerate(names):
        if name in names[:i]:
            document.complain(("datasets", i), f'the name "{name}" is taken. Set another name.')
    document.raise_problems()
    return config
