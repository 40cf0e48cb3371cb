"""The library's exceptions. Each subclasses the built-in that a user would catch."""


class ShapeError(ValueError):
    """Shapes do not fit together."""


class DataError(ValueError, TypeError):
    """The data is not a rectangular block of real numbers."""


class LabelError(ValueError, IndexError):
    """A target is outside the set that the loss is defined on."""


class GraphError(RuntimeError):
    """The gradient asked for does not exist, or a write would lose one."""


class TrackedError(TypeError, RuntimeError):
    """A tracked node was about to become a plain number, silently dropping its gradient."""


class CompileError(RuntimeError):
    """A function or a training step does something that cannot be compiled."""


class MissingExtra(ImportError):
    """A feature needs an optional dependency."""

    @classmethod
    def of(cls, feature: str, extra: str) -> "MissingExtra":
        return cls(
            f"{feature} needs the [{extra}] extra. "
            f'In a clone of tinygrad_edu, run: pip install ".[{extra}]"'
        )
