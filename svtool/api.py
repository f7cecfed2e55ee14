"""A function for each command, and the class of its options.

    from svtool import api

    api.train_ubm("feats.h5", "ubm.h5", api.UbmOptions(components=256))

Editors and type checkers read the same names from api.pyi, which scripts/reference.py writes.
"""

from svtool.commands.declaration import all_commands
from svtool.system.options import Decision, Hearing, Identifying

_exported = {
    member.__name__: member
    for command in all_commands()
    for member in (command.function, command.options)
    if member is not None
}
# The options of a loaded system's methods.
_exported |= {each.__name__: each for each in (Decision, Hearing, Identifying)}
globals().update(_exported)
__all__ = sorted(_exported)
