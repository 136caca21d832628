"""What the two training examples have in common."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torchvision import transforms

PREPARE = transforms.Compose([transforms.Resize((32, 32)), transforms.ToTensor()])


def train(loader: Iterable[Any], classes: int, epochs: int = 3) -> None:
    model = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.ReLU(), nn.Flatten(), nn.Linear(512, classes))
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for epoch in range(epochs):
        right = seen = 0
        for images, labels in loader:
            scores = model(images)
            optimizer.zero_grad()
            nn.functional.cross_entropy(scores, labels).backward()
            optimizer.step()
            right += int((scores.argmax(1) == labels).sum())
            seen += len(labels)
        print(f"epoch {epoch}: {right} of {seen} right")
