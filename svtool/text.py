"""Reading the lines of a user's text file."""

import gzip
import zlib
from collections.abc import Iterator

from svtool import limits
from svtool.errors import SvtoolError
from svtool.paths import PathLike


def read_chunks(path: PathLike, longest: int = limits.LINE_CHARACTERS) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each line ending in a newline, with the number of the first."""
    first = 1
    try:
        with (gzip.open if str(path).endswith(".gz") else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            # Only a line that crosses the end of a read can be longer than the read.
            while text := file.read(limits.LINE_CHARACTERS):
                text += file.readline(longest + 1)
                lines = text.count("\n")
                if len(text) - text.rfind("\n", 0, -1) - 2 > longest or (
                    not text.endswith("\n") and file.read(1)
                ):
                    at = first + lines - text.endswith("\n")
                    raise SvtoolError(f"{path}, line {at}: longer than {longest:,} characters.")
                if "\0" in text:
                    raise SvtoolError(f"{path} is not UTF-8 text. Save it as UTF-8.")
                yield first, text if text.endswith("\n") else text + "\n"
                first += lines
    except UnicodeDecodeError:
        raise SvtoolError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or check the order of the arguments."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        raise SvtoolError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from error
