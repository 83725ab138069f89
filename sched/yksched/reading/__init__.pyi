from .document import MAX_YAML_BYTES, Value, YamlSyntaxError, parse_documents
from .fields import in_order, name_in, one_of, suggestion
from .plain import value_of

__all__ = [
    "MAX_YAML_BYTES",
    "Value",
    "YamlSyntaxError",
    "in_order",
    "name_in",
    "one_of",
    "parse_documents",
    "suggestion",
    "value_of",
]
