"""Whole programs, as a course writes them for PyTorch, give its losses from the same weights."""

import pytest

from tests.pytorch.compare import compare, normal, uniform

TEXT = (abs(normal(9, 6)) * 5).astype(int) % 7
PICTURES = uniform(8, 1, 8, 8)


def started(torch, model):
    for i, p in enumerate(model.parameters()):
        p.data.copy_(torch.tensor(normal(*p.shape, seed=i) * 0.3))
    return model.to(torch.device("cuda" if torch.cuda.is_available() else "cpu"))


def language_model(torch):
    """Tied weights, a state carried from batch to batch, clipping, and an update by hand."""
    nn, text = torch.nn, torch.tensor(TEXT)
    model = nn.ModuleDict(
        {"read": nn.Embedding(7, 4), "rnn": nn.LSTM(4, 4, 2), "say": nn.Linear(4, 7)}
    )
    model.say.weight = model.read.weight
    state = (next(started(torch, model).parameters()).new_zeros(2, 6, 4),) * 2
    for i in (0, 4, 0, 4):
        model.zero_grad()
        out, state = model.rnn(model.read(text.narrow(0, i, 4)), tuple(h.detach() for h in state))
        loss = nn.NLLLoss()(model.say(out).view(-1, 7).log_softmax(1), text[i + 1 : i + 5].view(-1))
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), 0.1)
        for p in model.parameters():
            p.data.add_(p.grad, alpha=-2)
        yield loss.item()


def classifier(torch):
    """A loader, groups of parameters, a schedule, and a count of the right answers."""
    nn, data = torch.nn, torch.utils.data
    body = nn.Sequential(nn.Conv2d(1, 3, 3), nn.BatchNorm2d(3), nn.SiLU(), nn.AdaptiveAvgPool2d(2))
    model = started(torch, nn.Sequential(body, nn.Flatten(), nn.Linear(12, 7)))
    groups = [{"params": body.parameters(), "lr": 0.2}, {"params": model[2].parameters()}]
    optimizer = torch.optim.Adadelta(groups)
    schedule = torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.7)
    table = data.TensorDataset(torch.tensor(PICTURES), torch.tensor(TEXT[:8, 0]))
    for _ in range(3):
        for x, y in data.DataLoader(table, batch_size=5):
            optimizer.zero_grad()
            (loss := nn.functional.cross_entropy(out := model(x), y)).backward()
            optimizer.step()
            guess = out.argmax(dim=1, keepdim=True)
            yield loss.item(), guess.eq(y.view_as(guess)).sum().item()
        schedule.step()


def adversaries(torch):
    """In-place activations, labels that are refilled, and gradients that add up."""
    nn, real = torch.nn, torch.tensor(PICTURES)
    layers = (
        nn.ConvTranspose2d(2, 3, 4),
        nn.ReLU(True),
        nn.ConvTranspose2d(3, 1, 4, 2, 1),
        nn.Tanh(),
    )
    forger = started(torch, nn.Sequential(*layers))
    layers = nn.Conv2d(1, 2, 4, 2, 1), nn.LeakyReLU(0.2, True), nn.Conv2d(2, 1, 4), nn.Sigmoid()
    judge = started(torch, nn.Sequential(*layers))
    forging, judging = (torch.optim.Adam(m.parameters(), 0.01, (0.5, 0.9)) for m in (forger, judge))
    label = torch.full((8,), 1.0, dtype=real.dtype, device="cpu")
    for i in range(3):
        fake = forger(torch.tensor(normal(8, 2, 1, 1, seed=i)))
        judge.zero_grad()
        for images, answer in ((real, 1), (fake.detach(), 0)):
            nn.BCELoss()(judge(images).view(-1), label.fill_(answer)).backward()
        judging.step()
        forger.zero_grad()
        (loss := nn.BCELoss()(judge(fake).view(-1), label.fill_(1))).backward()
        forging.step()
        yield loss.item()


@pytest.mark.parametrize("program", [language_model, classifier, adversaries])
def test_program(program):
    compare(lambda lib: list(program(lib)))
