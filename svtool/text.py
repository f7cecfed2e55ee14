"""Reading the lines of a user's text file."""

import gzip
import zlib
from collections.abc import Iterator
from typing import IO

from svtool import limits
from svtool.errors import SvtoolError
from svtool.paths import PathLike


def _open_text(path: PathLike) -> IO[str]:
    if str(path).endswith(".gz"):
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return open(path, encoding="utf-8-sig")


def _chunks(file: IO[str], path: PathLike, longest: int) -> Iterator[tuple[int, str]]:
    first_line = 1
    while text := file.read(limits.LINE_CHARACTERS):
        # Only the last line can be longer than the read, so only its length is checked.
        text += file.readline(longest + 1)
        last_line_start = text.rfind("\n", 0, -1) + 1
        last_line_length = len(text) - 1 - last_line_start
        is_cut_short = False
        if not text.endswith("\n"):
            is_cut_short = file.read(1) != ""
            text += "\n"
        line_count = text.count("\n")
        if last_line_length > longest or is_cut_short:
            last_line = first_line + line_count - 1
            raise SvtoolError(f"{path}, line {last_line}: longer than {longest:,} characters.")
        if "\0" in text:
            raise SvtoolError(f"{path} is not UTF-8 text. Save it as UTF-8.")
        yield first_line, text
        first_line += line_count


def read_chunks(path: PathLike, longest: int = limits.LINE_CHARACTERS) -> Iterator[tuple[int, str]]:
    """Reads a UTF-8 file, which may be gzipped, in chunks of whole lines.

    Args:
        path: The file. It is taken to be gzipped if its name ends in ".gz".
        longest: The most characters in a line. A file with a longer one is refused.

    Yields:
        The number of a chunk's first line, from 1, and its text, which ends in a newline.
    """
    try:
        with _open_text(path) as file:
            yield from _chunks(file, path, longest)
    except UnicodeDecodeError:
        raise SvtoolError(
            f"{path} is not UTF-8 text. Save it as UTF-8, or check the order of the arguments."
        ) from None
    except OSError as error:
        raise SvtoolError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (EOFError, zlib.error) as error:
        raise SvtoolError(f"Cannot read {path}: {error}.") from error


def read_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The lines that are neither blank nor comments, stripped, and each after its number."""
    for first_number, chunk in read_chunks(path):
        for number, line in enumerate(chunk.split("\n"), first_number):
            if line.strip() and not line.lstrip().startswith(("#", ";;")):
                yield number, line.strip()
