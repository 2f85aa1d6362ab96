"""The `chime5` command. Commands import their libraries only when they run, so that it starts at once."""

import gc
import logging
import os
import signal
import sys

import click

from steps_py.cli import (
    bases,
    cache,
    compare,
    diarise,
    enhance,
    measure,
    reverb,
    run,
    runs,
    score,
    stage,
    steps,
    transcribe,
)
from steps_py.core.errors import UserError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
def group() -> None:
    """Find out which far-field speech front end lowers word error rate."""


for _module in (
    run,
    runs,
    compare,
    enhance,
    diarise,
    transcribe,
    steps,
    score,
    measure,
    bases,
    reverb,
    cache,
    stage,
):
    group.add_command(_module.command)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def main() -> None:
    # Parallelism comes from jobs. Threads within each would only compete with them.
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"
    # Imports make a great many objects that live to the end, and that need not be searched for garbage often.
    gc.set_threshold(50_000)
    # glibc keeps freed blocks up to the size of the largest that it has seen freed, and 32 MB at most. After
    # this one, the pages of NumPy's temporary arrays need not be faulted in again each time.
    bytes(31 * 2**20)
    # A scheduler's SIGTERM then removes temporary audio, as Ctrl-C does.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.getLogger("steps_py").setLevel(logging.INFO)
    logging.getLogger("steps_py").addHandler(handler)
    try:
        group(prog_name="chime5", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message())
    except click.ClickException as error:
        print(f"error: {error.format_message()}", file=sys.stderr)
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
    except UserError as error:
        sys.exit(f"error: {error}")
