"""The rows for every command and interface, beside the usual tools."""

from .adding import ADDING
from .calling import CALLING
from .keeping import KEEPING
from .mounting import MOUNTING
from .querying import QUERYING

COMMAND_ROWS = ADDING | QUERYING | KEEPING | MOUNTING | CALLING
