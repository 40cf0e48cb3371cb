"""The run so far, as a program. Numbers and users' text get into it only through `repr`."""

import textwrap
from functools import partial
from typing import Any

from .. import nn
from .data import maker
from .network import Terms
from .run import Run
from .setup import INITS, OPTIMIZERS, Setup

IMPORTS = """\
from itertools import chain, count, islice

import numpy as np

import tinygrad_edu as tg
from tinygrad_edu import datasets, nn, optim
from tinygrad_edu.nn import functional as F"""

LOOP = """\
def loss(x, y):
    return {cost}


def descend(steps, lr, batch_size{parameters}):
    optimizer.lr = lr
    epochs = (tg.randperm(len(x)).split(batch_size) for _ in count())
    for rows in islice({batches}, steps):
        optimizer.zero_grad()
        J = loss(x[rows.numpy()], y[rows.numpy()]){penalty}
        J.backward()
        optimizer.step()
"""
PENALTY = """
        weights = [w for w in model.parameters() if len(w.shape) != 1]
        J = J + sum(l1 * abs(w).sum() + l2 * (w**2).sum() for w in weights)"""


def program(run: Run) -> str:
    """It prints the losses that the playground shows."""
    parts = [IMPORTS, _data(run), _model(run), "\n" + _loop(run), _stages(run)]
    return "\n\n".join(parts) + "\n"


def _call(call: partial[Any], *first: str) -> str:
    options = [f"{name}={value!r}" for name, value in call.keywords.items()]
    return f"{call.func.__name__}({', '.join([*first, *map(repr, call.args), *options])})"


def _numbers(start: str, numbers: Any) -> str:
    return textwrap.fill(
        f"{start}{numbers!r}", 96, subsequent_indent="    ", break_on_hyphens=False
    )


def _data(run: Run) -> str:
    samples, setup, whole = run.samples, run.setup, run.samples.whole
    if samples.sheet is None:
        lines = [f"data = datasets.{_call(maker(setup))}"]
    elif setup.data != "yours":
        lines = [f"data = datasets.{setup.data}().columns({', '.join(map(repr, setup.inputs))})"]
    else:
        lines = [_numbers("x = ", whole.x.tolist()), _numbers("y = ", whole.y.tolist())]
        lines.append(
            f"data = datasets.Dataset(x, y, {whole.feature_names!r}, {whole.target_names!r})"
        )
    split = f"data.split(seed={setup.seed})" if samples.is_split else "data, data.rows([])"
    lines += [f"train, test = {split}", "x, y = train"]
    if samples.is_scaled:
        lines.append("scale = datasets.Standardizer(train.x)")
        lines += ["scale_y = datasets.Standardizer(train.y)"] * (not samples.labels)
    return "\n".join(lines)


def _model(run: Run) -> str:
    lines = [f"tg.manual_seed({run.setup.seed})"]
    if run.is_own:
        note = "# `model` is your own, with the weights that it had when this run began."
        return "\n".join([*lines, note, "model.train()"])
    lines += ["model = nn.Sequential(", *(f"    {_layer(x)}," for x in run.network), ")"]  # type: ignore[attr-defined]
    if init := INITS[run.setup.init]:
        lines += ["for layer in model:", "    if isinstance(layer, nn.Linear):"]
        lines += [
            f"        nn.init.{_call(init, 'layer.weight')}",
            "        nn.init.zeros_(layer.bias)",
        ]
    return "\n".join(lines)


def _layer(layer: nn.Module) -> str:
    if isinstance(layer, Terms):
        products = ", ".join(f"x[:, {i}].prod(1, keepdim=True)" for i in layer.factors)
        return f"lambda x: tg.cat([x, {products}], 1)"
    return f"nn.{layer!r}"


def _loop(run: Run) -> str:
    loss, is_scaled = run.loss, run.samples.is_scaled
    x = "scale(x)" if is_scaled else "x"
    output = f"model(tg.tensor({x}{', dtype=tg.float32' * (run.dtype == 'float32')}))"
    y = "scale_y(y)" if is_scaled and not loss.n_classes else "y"
    if run.loss_name == "own":
        cost = f"model.loss({output}, tg.tensor(y))"
    else:
        if run.is_own:  # its scores, as a row for each sample
            output = f"tg.stack({output})" if run.is_scalar else output
            output += ".inputs[0]" * run.is_squashed + ".reshape(len(x), -1)"
        y += "[:, None]" * (loss.n_outputs == 1 or bool(loss.sign_classes))
        y = f"np.where({y} == {loss.sign_classes}, 1, -1)" if loss.sign_classes else y
        cost = f"F.{loss.function}({output}, {y})"
    batches = "chain.from_iterable(epochs)"
    has_penalty = any(stage.setup.penalty != "none" for stage in run.stages)
    return LOOP.format(
        cost=cost,
        batches=f"(rows for rows in {batches} if len(rows) > 1)" if run.least > 1 else batches,
        parameters=", l1=0, l2=0" * has_penalty,
        penalty=PENALTY * has_penalty,
    )


def _stages(run: Run) -> str:
    lines, last = [], Setup(optimizer="")
    for stage in run.stages:
        setup = stage.setup
        lines += _edits(run, last, setup)
        if setup.optimizer != last.optimizer:
            lines.append(
                f"optimizer = optim.{_call(OPTIMIZERS[setup.optimizer], 'model.parameters()')}"
            )
        penalty = f", {setup.penalty.lower()}={setup.strength!r}" * (setup.penalty != "none")
        size = setup.batch or "len(x)"
        lines.append(f"descend({stage.steps}, lr={setup.rate!r}, batch_size={size}{penalty})")
        last = setup
    lines += [*_edits(run, last, run.setup), "model.eval()"]
    lines.append('print("training loss", loss(x, y).item())')
    n, total = len(run.samples.train.y), len(run.samples.whole.y)
    if gone := [row - n for row in run.setup.removed if n <= row < total]:
        lines.append(f"test = test.rows(np.delete(np.arange(len(test.y)), {gone}))")
    return "\n".join(
        lines + ['print("test loss", loss(*test).item())'] * (len(run.y) > run.n_train)
    )


def _edits(run: Run, before: Setup, setup: Setup) -> list[str]:
    """The training samples, if points were added or removed."""
    if (before.added, before.removed) == (setup.added, setup.removed):
        return []
    gone = [row for row in setup.removed if row < len(run.samples.train.y)]
    lines = [f"x, y = (np.delete(a, {gone}, axis=0) for a in train)" if gone else "x, y = train"]
    if setup.added:
        targets = [int(row[-1]) if run.samples.labels else row[-1] for row in setup.added]
        lines.append(_numbers("x = np.vstack([x, ", [list(row[:-1]) for row in setup.added]) + "])")
        lines.append(_numbers("y = np.hstack([y, ", targets) + "])")
    return lines
