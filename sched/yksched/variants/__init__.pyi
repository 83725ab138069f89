from .load import copied_app
from .luck import original_id, with_luck
from .overrides import check_override, with_overrides

__all__ = ["check_override", "copied_app", "original_id", "with_luck", "with_overrides"]
