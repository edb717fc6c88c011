"""The parts of the default recipe that are fitted on cached features. They stay on the CPU."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from coverslip_inference.dcis.calls import Scores
from coverslip_inference.dcis.examples import known_loss
from coverslip_inference.dcis.features import Features

TILE_PENALTY, ATTENTION_PENALTY, CALIBRATION_PENALTY = 0.03, 0.5, 0.5
USUAL_SHARPNESS = 0.3


def _minimise(values: Sequence[Tensor], loss_of: Callable[[], Tensor]) -> None:
    optimiser = torch.optim.LBFGS(values, max_iter=100, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        (loss := loss_of()).backward()
        return loss

    for each in values:
        each.requires_grad_(True)
    optimiser.step(closure)
    for each in values:
        each.requires_grad_(False)


def _squares(*values: Tensor) -> Tensor:
    return torch.cat([each.flatten() for each in values]).square().sum()


class TileHead(nn.Module):
    """Logistic regression for each lesion."""

    def __init__(self, features: int, lesions: int) -> None:
        super().__init__()
        self.centre = nn.Buffer(torch.zeros(features))
        self.spread = nn.Buffer(torch.ones(features))
        self.weights = nn.Buffer(torch.zeros(features, lesions))
        self.bias = nn.Buffer(torch.zeros(lesions))

    def standard(self, features: Features) -> Tensor:
        return (torch.from_numpy(features).float() - self.centre) / self.spread

    def logits(self, features: Features) -> Scores:
        return (self.standard(features) @ self.weights + self.bias).numpy()

    def fit(self, features: Features, wanted: Scores, weights: Scores) -> None:
        """For each lesion, its tiles together weigh as much as all others."""
        spread, centre = torch.std_mean(torch.from_numpy(features).float(), 0, correction=0)
        self.centre.copy_(centre)
        self.spread.copy_(spread + 0.1 * spread.mean() + 1e-6)
        standard, targets = self.standard(features), torch.from_numpy(wanted)
        sides = [torch.from_numpy(weights)[:, None] * (targets == side) for side in (0, 1)]
        balanced = sum(side / side.sum(0).clamp(min=1e-6) for side in sides) / 2

        def loss() -> Tensor:
            errors = binary_cross_entropy_with_logits(
                standard @ self.weights + self.bias, targets.nan_to_num(), reduction="none"
            )
            return (errors * balanced).sum() + TILE_PENALTY * _squares(self.weights, self.bias / 10)

        _minimise([self.weights.zero_(), self.bias.zero_()], loss)


class Attention(nn.Module):
    """Pools each lesion's highest tiles, so a small lesion weighs the same on a slide of any size.

    Logits are by rank, encoder and lesion, and features by rank, lesion and feature. Slides may
    come before both. The result is by encoder and lesion.
    """

    def __init__(self, features: int, lesions: int) -> None:
        super().__init__()
        self.weights = nn.Buffer(torch.zeros(lesions, features))
        self.sharpness = nn.Buffer(torch.zeros(lesions))

    def forward(self, logits: Tensor, features: Tensor) -> Tensor:
        interest = (USUAL_SHARPNESS + self.sharpness) * logits.mean(-2)
        interest = interest + (features * self.weights).sum(-1)
        return (interest.softmax(-2).unsqueeze(-2) * logits).sum(-3)

    def fit(self, logits: Tensor, features: Tensor, wanted: Scores) -> None:
        def loss() -> Tensor:
            misfit = known_loss(self(logits, features).mean(-2), torch.from_numpy(wanted))
            return misfit + ATTENTION_PENALTY * _squares(self.weights, self.sharpness)

        _minimise([self.weights.zero_(), self.sharpness.zero_()], loss)


class Calibration(nn.Module):
    """Platt's method, held near no change, so that a few slides cannot make a model certain.

    Logits are by encoder and lesion. Each encoder has its own slope, so the better one says more.
    """

    def __init__(self, encoders: int, lesions: int) -> None:
        super().__init__()
        self.log_slope = nn.Buffer(torch.zeros(encoders, lesions))
        self.shift = nn.Buffer(torch.zeros(lesions))

    def forward(self, logits: Scores) -> Tensor:
        return (torch.from_numpy(logits) * self.log_slope.exp()).mean(-2) + self.shift

    def presence(self, logits: Scores) -> Scores:
        return self.forward(logits).sigmoid().numpy()

    def fit(self, logits: Scores, wanted: Scores) -> None:
        targets = torch.from_numpy(wanted)
        positives, negatives = (targets == 1).sum(0), (targets == 0).sum(0)
        soft = targets * (positives + 1) / (positives + 2) + (1 - targets) / (negatives + 2)

        def loss() -> Tensor:
            misfit = known_loss(self(logits), soft) * (positives + negatives).sum()
            return misfit + CALIBRATION_PENALTY * _squares(self.log_slope, self.shift)

        _minimise([self.log_slope.zero_(), self.shift.zero_()], loss)
