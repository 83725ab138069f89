from .catalogue import CATALOGUE
from .entries import MASTER
from .quirks import Quirk
from .release_quirks import RELEASE_QUIRKS
from .releases import DEFAULT_RULES, RELEASES, Rules, nearest_release

__all__ = ["CATALOGUE", "DEFAULT_RULES", "MASTER", "RELEASES", "RELEASE_QUIRKS", "Quirk", "Rules", "nearest_release"]
