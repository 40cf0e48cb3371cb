"""`python -m tinygrad_edu`, which is also installed as `tinygrad-edu`."""

import io
import sys
from collections.abc import Sequence

from .cli import command


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the demo if there are no arguments, and otherwise the command. Return the exit status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # ∂ is in few other encodings
    if not arguments:
        from .cli import demo

        demo.main()
        return 0
    try:
        command.run(arguments)
    except (ValueError, OSError) as error:
        print(f"{command.PROGRAM}: {error}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
