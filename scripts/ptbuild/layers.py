# SPDX-License-Identifier: GPL-2.0
"""The order of the tool's folders. A file may include only its own folder and earlier ones."""

import posixpath
import re
from pathlib import Path

TOOL = "tools/ptlog/"
ORDER = (
    "include", "lib/base", "lib/memory", "lib/program", "lib/x86", "lib/source", "lib/flow",
    "lib/input", "lib/linux", "lib/session", "lib/calls", "lib/values", "lib/causes", "lib/api",
    "cli/output", "cli/listing", "cli/report", "cli/export", "cli/spt", "cli/run", "cli/check",
    "cli/cmd",
)
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def _folder_of(header: str, including: str, tool: Path) -> str:
    """Where the compiler finds a header: beside the file, or from the top. Else it is not ours."""
    for path in posixpath.join(including, header), header:
        if (tool / path).is_file():
            return posixpath.dirname(posixpath.normpath(path))
    return including


def check(checkout: Path, name: str) -> list[str]:
    """The complaints about one file of the checkout."""
    if not (name.startswith(TOOL) and name.endswith((".c", ".h"))):
        return []
    own = posixpath.dirname(name.removeprefix(TOOL))
    if own not in ORDER:
        return [f"{name}: its folder has no place among the layers in scripts/ptbuild/layers.py"]
    allowed = ORDER[:ORDER.index(own) + 1]
    return [f"{name}:{number}: {own} must not include {found[1]}, which is of a later layer"
            for number, line in enumerate((checkout / name).read_text().splitlines(), 1)
            if (found := INCLUDE.match(line))
            and _folder_of(found[1], own, checkout / TOOL) not in allowed]
