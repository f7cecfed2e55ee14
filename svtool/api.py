"""A function for each command, and the class of its options.

    from svtool import api

    api.train_ubm("feats.h5", "ubm.h5", api.UbmOptions(components=256))

Editors and type checkers read the same names from api.pyi, which scripts/reference.py writes.
"""

from svtool.commands.declaration import all_commands
from svtool.system.options import Decision, Identifying

_exported = {
    member.__name__: member
    for command in all_commands()
    for member in (command.function, command.options)
    if member is not None
}
_exported |= {"Decision": Decision, "Identifying": Identifying}  # for a loaded system's methods
globals().update(_exported)
__all__ = sorted(_exported)
