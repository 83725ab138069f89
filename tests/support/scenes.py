from tests.support.panes import explained as explained  # TEMP
from tests.support.panes import rows_of as rows_of  # TEMP
