"""Character-level language models, written as they would be for PyTorch."""

import math

import pytest

import tinygrad_edu as torch
from tinygrad_edu import nn
from tinygrad_edu.nn import functional as F

# Two letters of context decide the next, except at the start of a word.
WORDS = ["abcd", "badc", "dbb"]
LETTERS = ".abcd"
V = len(LETTERS)
BEST_LOSS = 3 * math.log(3) / 14  # three of the fourteen predictions are a one-in-three guess


def examples(context):
    rows = [[0] * context + [LETTERS.index(c) for c in word] + [0] for word in WORDS]
    windows = [row[i : i + context + 1] for row in rows for i in range(len(row) - context)]
    table = torch.tensor(windows, dtype=torch.long)
    return table[:, :-1], table[:, -1]


@torch.no_grad()
def sample(scores_of, generator):
    seen = [0, 0]
    while len(seen) == 2 or seen[-1]:
        p = F.softmax(scores_of(torch.tensor([seen[-2:]])), dim=1)
        seen.append(torch.multinomial(p, num_samples=1, generator=generator).item())
    return "".join(LETTERS[i] for i in seen[2:-1])


def test_counting_bigrams_and_learning_them_agree():
    xs, ys = examples(1)
    xs, n = xs.view(-1), ys.nelement()
    counts = torch.zeros((V, V), dtype=torch.int32)
    for i, j in zip(xs, ys, strict=True):
        counts[i, j] += 1
    table = counts.float()
    table /= table.sum(1, keepdims=True)

    weights = torch.randn((V, V), generator=torch.Generator().manual_seed(1), requires_grad=True)
    for _ in range(150):
        powers = (F.one_hot(xs, num_classes=V).float() @ weights).exp()
        p = powers / powers.sum(1, keepdim=True)
        loss = -p[torch.arange(n), ys].log().mean()
        weights.grad = None
        loss.backward()
        weights.data += -10 * weights.grad
    assert torch.allclose(weights.softmax(1), table, atol=0.01)
    assert loss.item() == pytest.approx(-torch.log(table[xs, ys]).mean().item(), abs=0.02)


def test_a_network_with_hand_made_batch_norm():
    xs, ys = examples(2)
    g = torch.Generator().manual_seed(2147483647)
    table = torch.randn((V, 4), generator=g)
    w1 = torch.randn((8, 24), generator=g) * (5 / 3) / 8**0.5
    w2 = torch.randn((24, V), generator=g)
    gain, shift = torch.ones((1, 24)), torch.zeros((1, 24))
    running_mean, running_var = torch.zeros((1, 24)), torch.ones((1, 24))
    parameters = [table, w1, w2, gain, shift]
    for p in parameters:
        p.requires_grad = True
    with torch.no_grad():
        w2 *= 0.01

    def finish(pre, mean, var):
        return torch.tanh(gain * (pre - mean) * (var + 1e-5) ** -0.5 + shift) @ w2

    for lr in 10 ** torch.linspace(0, -1, 200):
        batch = torch.randint(0, xs.shape[0], (64,), generator=g)
        pre = table[xs[batch]].view(-1, 8) @ w1
        mean, var = pre.mean(0, keepdim=True), pre.var(0, keepdim=True, unbiased=True)
        with torch.no_grad():
            running_mean = 0.9 * running_mean + 0.1 * mean
            running_var = 0.9 * running_var + 0.1 * var
        logits = finish(pre, mean, var)
        logits.retain_grad()
        loss = F.cross_entropy(logits, ys[batch])
        for p in parameters:
            p.grad = None
        loss.backward()
        for p in parameters:
            p.data += -lr * p.grad

    def scores_of(x):
        return finish(torch.cat(torch.unbind(table[x], 1), 1) @ w1, running_mean, running_var)

    with torch.no_grad():
        by_hand = F.softmax(logits, 1)
        by_hand[range(64), ys[batch]] -= 1
        by_hand /= 64
    assert torch.allclose(by_hand, logits.grad)
    assert F.cross_entropy(scores_of(xs), ys).item() == pytest.approx(BEST_LOSS, abs=0.05)
    assert {sample(scores_of, g) for _ in range(20)} >= set(WORDS)


class Attention(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.mix = nn.Linear(width, 3 * width, bias=False)
        self.out = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Dropout(0.01))
        self.register_buffer("mask", torch.tril(torch.ones(2, 2)).view(1, 1, 2, 2))

    def forward(self, x):
        n, time, width = x.size()
        parts = self.mix(self.norm(x)).split(width, dim=2)
        q, k, v = (part.view(n, time, self.heads, -1).transpose(1, 2) for part in parts)
        scores = q @ k.transpose(-2, -1) / math.sqrt(k.size(-1))
        scores = scores.masked_fill(self.mask[:, :, :time, :time] == 0, float("-inf"))
        y = (F.softmax(scores, dim=-1) @ v).transpose(1, 2).contiguous()
        return x + self.out(y.view(n, time, width))


class Transformer(nn.Module):
    def __init__(self):
        super().__init__()
        self.tables = nn.ModuleDict({"letter": nn.Embedding(V, 16), "place": nn.Embedding(2, 16)})
        self.blocks = nn.ModuleList([Attention(16, 2)])
        self.head = nn.Linear(16, V)
        self.apply(lambda m: isinstance(m, nn.Linear) and nn.init.normal_(m.weight, std=0.1))

    def forward(self, tokens):
        x = self.tables.letter(tokens) + self.tables.place(torch.arange(tokens.size(1)))
        for block in self.blocks:
            x = block(x)
        return self.head(x)[:, -1, :]


def test_a_transformer():
    xs, ys = examples(2)
    model, criterion = Transformer(), nn.CrossEntropyLoss()
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=80)
    for _ in range(80):
        optimizer.zero_grad(set_to_none=True)
        criterion(model(xs), ys).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    model.eval()
    assert criterion(model(xs), ys).item() == pytest.approx(BEST_LOSS, abs=0.02)
    assert {sample(model, None) for _ in range(20)} >= set(WORDS)
