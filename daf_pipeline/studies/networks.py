"""The papers' neural classifiers. This module imports torch, so it is reached only through `with_torch`."""

import threading

import numpy as np
import torch
from torch import nn

BATCH_ROWS = 256
FEWEST_STEPS = 200  # A small game gets more epochs.
_SEEDING = threading.Lock()  # Folds train side by side, and torch has one random generator.


class Perceptron(nn.Sequential):
    """Two hidden layers over (rows, features)."""

    def __init__(self, features: int) -> None:
        super().__init__(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 32), nn.ReLU(), nn.Linear(32, 1))


class DeepFM(nn.Module):
    """A factorization machine and a perceptron that share one embedding per feature, scaled by its value."""

    def __init__(self, features: int, embedding_size: int = 8) -> None:
        super().__init__()
        self.embeddings = nn.Parameter(0.05 * torch.randn(features, embedding_size))
        self.linear = nn.Linear(features, 1)
        self.deep = Perceptron(features * embedding_size)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        fields = rows[:, :, None] * self.embeddings
        pairs = (fields.sum(1).square() - fields.square().sum(1)).sum(1, keepdim=True) / 2
        return self.linear(rows) + pairs + self.deep(fields.flatten(1))


class Recurrent(nn.Module):
    """An LSTM over (rows, steps, features), read at its last step."""

    def __init__(self, steps: int, features: int, units: int = 32) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, units, batch_first=True)
        self.output = nn.Linear(units, 1)
        # An open forget gate lets the first steps reach the last from the start of training.
        nn.init.constant_(self.lstm.bias_hh_l0[units : 2 * units], 3)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self.output(self.lstm(rows)[0][:, -1])


class Convolutional(nn.Sequential):
    """Two pooled convolutions and two dense layers, over (rows, steps, frames of a step) laid end to end."""

    def __init__(self, steps: int, frames: int, filters: int = 8) -> None:
        super().__init__(
            nn.Flatten(),
            nn.Unflatten(1, (1, steps * frames)),
            nn.Conv1d(1, filters, kernel_size=6, stride=6),
            nn.ReLU(),
            nn.MaxPool1d(3),
            nn.Conv1d(filters, filters, kernel_size=3, padding=1),
            nn.ReLU(),
            nn.AdaptiveMaxPool1d(8),
            nn.Flatten(),
            nn.Linear(8 * filters, 32),
            nn.ReLU(),
            nn.Linear(32, 1),
        )


ARCHITECTURES = {"mlp": Perceptron, "deepfm": DeepFM, "lstm": Recurrent, "cnn": Convolutional}


def fit_predict(
    architecture: str, train: np.ndarray, labels: np.ndarray, test: np.ndarray, epochs: int = 6
) -> np.ndarray:
    """Trains on scaled inputs without gaps, for one cycle of the learning rate, and predicts `test`."""
    torch.set_num_threads(1)
    with _SEEDING:
        torch.manual_seed(0)
        network = ARCHITECTURES[architecture](*train.shape[1:])
        optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1, fused=True)
    inputs, targets = torch.as_tensor(train, dtype=torch.float32), torch.tensor(labels, dtype=torch.float32)
    batches = _batches(len(train), epochs)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, max_lr=0.01, total_steps=len(batches))
    # Starting at the base rate leaves the few steps for telling players apart.
    base_logit = torch.logit(targets.mean(), eps=1e-6)
    for batch in batches:
        optimizer.zero_grad()
        logits = network(inputs[batch])[:, 0] + base_logit
        nn.functional.binary_cross_entropy_with_logits(logits, targets[batch]).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        parts = torch.as_tensor(test, dtype=torch.float32).split(4 * BATCH_ROWS)
        return torch.sigmoid(torch.cat([network(part)[:, 0] for part in parts]).double() + base_logit).numpy()


def _batches(rows: int, epochs: int) -> list[torch.Tensor]:
    """The row numbers of each training step."""
    generator = torch.Generator().manual_seed(0)
    per_epoch = -(-rows // BATCH_ROWS)
    shuffles = [torch.randperm(rows, generator=generator) for _ in range(max(epochs, FEWEST_STEPS // per_epoch))]
    return [batch for shuffle in shuffles for batch in shuffle.tensor_split(per_epoch)]
