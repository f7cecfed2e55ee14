"""Turning a failure that the user can mend into a message of one or two lines."""

import signal
from collections.abc import Callable

import click

from svtool.errors import SvtoolError

INTERRUPTED_STATUS = 128 + signal.SIGINT  # as a shell gives it


def exit_status(action: Callable[[], int | None]) -> int:
    """Runs the action and gives its status. If it fails, the reason goes to standard error."""
    status = 1
    try:
        return action() or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return error.exit_code
    except click.UsageError as error:
        hint = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
        message = error.format_message() + hint
        status = error.exit_code
    except click.Abort:
        message = "Interrupted. Earlier outputs are as they were."
        status = INTERRUPTED_STATUS
    except SvtoolError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.filename or 'The system refused'}: {error.strerror or error}."
    except UnicodeEncodeError as error:
        message = f"{error.object[:200]!a} cannot be written in this locale. Use a UTF-8 one."
    except MemoryError:
        message = "Out of memory. Use less data or a smaller model; --help shows any other way."
    click.echo(f"Error: {message}", err=True)
    return status
