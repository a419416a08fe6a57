"""CTF, FXT, XRay and apitrace traces as Arrow tables.

    trace = tracewire.open("ros2/", where="vpid == 7", begin="+1s")
    starts = trace.table("ros2:callback_start", columns=["time", "callback"]).to_pandas()

`open` gives a `Trace`, whose methods read it. `tracewire.spark` is a data source for Spark.
"""

import atexit
import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _native
from ._errors import (
    DamageWarning,
    Error,
    InputError,
    LossWarning,
    NoteWarning,
    PathNotFoundError,
    TraceWarning,
    UsageError,
)
from ._native import Event
from ._open import open
from ._trace import Trace
from ._values import EnumValue

__version__ = _native.VERSION

__all__ = [
    "DamageWarning",
    "EnumValue",
    "Error",
    "Event",
    "InputError",
    "LossWarning",
    "NoteWarning",
    "PathNotFoundError",
    "Trace",
    "TraceWarning",
    "UsageError",
    "open",
]

# Python need not free the traces that are still open when it ends.
atexit.register(_native.remove_temporary_files)

if TYPE_CHECKING:
    from . import spark as spark
else:

    def __getattr__(name: str) -> ModuleType:
        # Only those who use it need to have Spark.
        if name == "spark":
            return importlib.import_module(".spark", __name__)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
