"""What a system's header remembers that should make a user doubt its ratios."""

from svtool.archives.header import Header

# Each is a flag in the header's details. A system that is adapted passes its flags on.
SINGLE_SESSIONS = "single_sessions"
UNLABELLED_ADAPTATION = "back_end_adapted"
PLAIN_CALIBRATION = "plain_calibration"
CAVEATS = {
    SINGLE_SESSIONS: (
        "The system was calibrated on recordings that are not known to be from different sessions, "
        "so its ratios may be too strong."
    ),
    UNLABELLED_ADAPTATION: (
        "The system was adapted without labels, so its calibration is unchecked. Validate it before "
        "reporting ratios."
    ),
    PLAIN_CALIBRATION: (
        "The system's calibration has seen neither short speech nor two speakers on one channel, so "
        "its ratios may be too strong. Train it again with `svtool train`."
    ),
}


def caveat_flags(header: Header) -> dict[str, bool]:
    """Which caveats apply to the system with this header."""
    flags = {name: bool(header.details.get(name)) for name in CAVEATS}
    if header.kind == "system" and header.format_version == 1:
        flags[PLAIN_CALIBRATION] = True
    return flags


def caveats_of(header: Header) -> list[str]:
    """Those caveats in words. A file of another kind has none."""
    return [CAVEATS[name] for name, applies in caveat_flags(header).items() if applies]
