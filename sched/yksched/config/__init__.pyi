from . import replies
from .loading import DEFAULT_CONFIG, build_config, load_config, parse_config, runnable
from .model import ANYONE, Config, ConfigSource, FilterConfig, LimitConfig, Partition, QueueConfig, RuleConfig, Settings
from .properties import known_properties, quota_delay_key
from .rule_validation import unbuildable
from .wrappers import NoQueuesError, config_documents, find_config
from .writing import config_to_data, config_to_yaml

__all__ = [
    "ANYONE",
    "DEFAULT_CONFIG",
    "Config",
    "ConfigSource",
    "FilterConfig",
    "LimitConfig",
    "NoQueuesError",
    "Partition",
    "QueueConfig",
    "RuleConfig",
    "Settings",
    "build_config",
    "config_documents",
    "config_to_data",
    "config_to_yaml",
    "find_config",
    "known_properties",
    "load_config",
    "parse_config",
    "quota_delay_key",
    "replies",
    "runnable",
    "unbuildable",
]
