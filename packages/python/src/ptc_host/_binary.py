"""Where the `ptc` executable is."""

import os
from importlib import metadata
from pathlib import Path

from ._errors import PtcError


def find_binary() -> str:
    """The path in `PTC_BINARY`, or else that of the executable which was installed with this package."""
    if chosen := os.environ.get("PTC_BINARY"):
        return chosen
    site = Path(__file__).parent.parent
    recorded = [
        site / file
        for distribution in metadata.distributions(name="ptc-host", path=[str(site)])
        for file in distribution.files or []
        if file.name == "ptc"
    ]
    # `pip install --target` moves the executable, and leaves its old path in the record.
    for path in [site / "bin" / "ptc", *recorded]:
        if path.is_file():
            return str(path)
    raise PtcError("the ptc executable is not installed with ptc_host: reinstall the package, or set PTC_BINARY")
