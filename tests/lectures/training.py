import tinygrad_edu as tg
from tinygrad_edu import optim


def converge(model, x, y, lr=0.05, epochs=500, **options):
    """Adam with a rate that falls to zero, so that it settles at a minimum."""
    optimizer = optim.Adam(model.parameters(), lr)
    schedule = optim.CosineAnnealingLR(optimizer, epochs)
    tg.fit(model, optimizer, x, y, epochs=epochs, scheduler=schedule, **options)
    return model


def loss_of(model, x, y):
    return model.loss(model(x), y).item()
