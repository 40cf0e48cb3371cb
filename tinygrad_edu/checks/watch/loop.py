"""Slips in the loop itself: in zero_grad, backward, step, train and eval."""

import math
from collections.abc import Iterator

from ...inspection import Network
from ..diagnose.findings import Finding
from ..diagnose.wiring import unlisted, unreached
from .record import Record

_ORDER = "Each step needs optimizer.zero_grad(), then loss.backward(), then optimizer.step()."
_BY_HAND = (
    "Each step needs to clear the gradients, call loss.backward(), and then do "
    "p.data -= lr * p.grad for each parameter. p = p - lr * p.grad only makes a new node."
)


def no_update(record: Record) -> Iterator[Finding]:
    """Why no weight moved, if none did."""
    optimizer, parameters = record.optimizer, record.parameters
    has_tried = record.has_stepped or max(record.steps, record.calls, record.other_passes) > 1
    if record.moved.any() or record.looks or not has_tried:
        return
    advice = _BY_HAND if optimizer is None else _ORDER
    if optimizer is not None and set(optimizer.parameters).isdisjoint(parameters):
        cause = "the optimizer holds other parameters than this model's"
        advice = "Make the optimizer from model.parameters(), again whenever you make a new model."
    elif not any(p.requires_grad for p in parameters):
        cause, advice = "every parameter is frozen", "Call requires_grad_() on those to be trained."
    elif not record.steps and record.other_passes:
        yield from unreached(list(zip(record.names, parameters, strict=True)))
        return
    elif not record.steps:
        cause = "backward() was never called, so there were no gradients"
    elif optimizer is not None and not record.has_stepped:
        cause = "the gradients were found, but optimizer.step() was never called"
    elif not record.has_gradient:
        return  # nothing is wrong with the loop: the graph will show why the gradient is zero
    elif optimizer is None:
        cause = "the gradients were found, but were not used, or were cleared before they were"
    elif not any(group["lr"] for group in optimizer.param_groups):
        cause, advice = "the learning rate is 0", "Set a positive rate, and check any scheduler."
    elif record.has_stepped_idly:
        cause = "the gradients were cleared between backward() and step()"
    else:
        cause, advice = "the steps are lost in rounding", "Raise the learning rate a great deal."
    yield Finding("no-update", f"No weight moved: {cause}.", advice, parameters[0], None)


def accumulating(record: Record) -> Iterator[Finding]:
    """Adding up several passes for one update is fine. Keeping the sum after the update is not."""
    stale = sum(look.is_stale for look in record.looks)
    # A GAN's critic is stale in the generator's pass, but is cleared again before its own.
    if stale >= 2 and stale > len(record.looks) / 2 and record.cleared <= stale / 2:
        clear = "set p.grad = None for each parameter" if record.model is None else ""
        clear = clear or f"call {'optimizer' if record.optimizer else 'model'}.zero_grad()"
        yield Finding(
            "accumulating",
            "The gradients are not cleared after an update. backward() adds to .grad, so each step "
            "follows the sum of the earlier gradients too, and overshoots.",
            f"In every step, {clear} before loss.backward().",
            record.last,
            None,
        )


def uphill(record: Record) -> Iterator[Finding]:
    """Updates that go along the gradient. Momentum does so now and then, but not from the start."""
    slopes = [look.slope for look in record.looks if math.isfinite(look.slope) and look.slope]
    if len(slopes) >= 2 and slopes[0] > 0 and sum(x > 0 for x in slopes) >= 0.9 * len(slopes):
        yield Finding(
            "ascending",
            "The updates go along the gradient, which is the way in which the loss rises.",
            "Subtract it: p.data -= lr * p.grad, with a positive lr.",
            record.last,
            None,
        )


def no_gradient(record: Record, first: Network) -> Iterator[Finding]:
    """Parameters that were meant to be trained and that no pass reached, and the reverse."""
    trained = set(record.optimizer.parameters if record.optimizer else record.parameters)
    named = [(record.names[i], record.parameters[i]) for i in record.unreached]
    yield from unreached([(name, p) for name, p in named if p.requires_grad and p in trained])
    if record.model is not None:
        for finding in unlisted([record.model], first, trained):
            if (finding.node.raw == first.value(finding.node)).all():  # or it is updated by hand
                yield finding


def wrong_mode(record: Record) -> Iterator[Finding]:
    """Dropout and batch norm do one thing in training, and another in prediction."""
    if (layer := record.left_training) is not None:
        name = f"{record.modules[id(layer)]} ({type(layer).__name__})".lstrip()
        yield Finding(
            "mode",
            f"The model predicted under no_grad with layer {name} in training mode. Dropout then "
            "zeroes units at random, and batch norm uses and learns the statistics of that batch.",
            "Call model.eval() before predicting, and model.train() before training again.",
            record.parameters[0],
            name,
        )
    if record.steps_in_eval > max(record.steps / 3, 2) and record.moved.any():
        yield Finding(
            "mode",
            f"The model was in eval mode for {record.steps_in_eval} of {record.steps} training "
            "steps. Dropout is then off, and batch norm keeps to its old statistics.",
            "Call model.train() at the start of each epoch, after any model.eval().",
            record.last,
            None,
        )
