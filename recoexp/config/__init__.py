"""YAML with line numbers, and the base of the models that each part declares for its keys."""

from recoexp.config.document import ConfigSource, Document
from recoexp.config.models import Count, Items, Model, Text, distinct, folder_of, refuse

__all__ = [
    "ConfigSource",
    "Count",
    "Document",
    "Items",
    "Model",
    "Text",
    "distinct",
    "folder_of",
    "refuse",
]
