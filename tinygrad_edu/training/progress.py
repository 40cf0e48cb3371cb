"""The progress bar."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .history import History


@contextmanager
def progress_bar(epochs: int, wanted: bool | None) -> Iterator[Callable[[History], None]]:
    """A function to call after each epoch. With None, the bar shows only if someone is watching."""
    in_notebook = type(sys.stdout).__module__.startswith("ipykernel")
    # A text bar needs no widget extension. A notebook would paint it red on stderr.
    stream = sys.stdout if in_notebook else sys.stderr
    if wanted is None:
        wanted = in_notebook or (stream is not None and stream.isatty())
    if not wanted:
        yield lambda history: None
        return

    from tqdm import tqdm

    with tqdm(total=epochs, unit="epoch", file=stream) as bar:

        def advance(history: History) -> None:
            bar.set_postfix_str(history.losses_text(), refresh=False)
            bar.update(history.epochs - bar.n)

        yield advance
