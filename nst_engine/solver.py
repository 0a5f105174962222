"""L-BFGS (Nocedal, 1980) over pixels in 0 to 1, with no line search.

Every decision is a tensor operation, so the same code runs on each device and never waits for a GPU.
"""

from collections.abc import Callable

import torch
from torch import Tensor

FIRST_MOVE = 0.01  # root mean square, taken before anything is known of the curvature
TOLERATED_RISE = 1.05


class Solver:
    """`objective` gives a loss and its gradient. `precondition` is a first guess at the inverse Hessian."""

    def __init__(
        self,
        objective: Callable[[Tensor], tuple[Tensor, Tensor]],
        start: Tensor,
        history: int,
        precondition: Callable[[Tensor], Tensor],
    ) -> None:
        self._objective = objective
        self._precondition = precondition
        self.image = start
        self.loss, self._gradient = objective(start)
        self._moves = start.new_zeros(history, start.numel())  # s, in a ring
        self._changes = torch.zeros_like(self._moves)  # y, in a ring
        self._products = start.new_zeros(history, history)  # sᵢ·yⱼ, valid where i is no newer than j
        self._count = 0
        self._stride = start.new_ones(())
        first = precondition(self._gradient).square().mean().sqrt()
        self._scale = FIRST_MOVE / first.clamp(min=1e-20)

    def step(self) -> None:
        trial = self._proposal()
        loss, gradient = self._objective(trial)
        self._remember(trial - self.image, gradient - self._gradient)
        # A step that overshoots is dropped, though its curvature is kept, and the next is half as long.
        accepted = loss <= self.loss * TOLERATED_RISE
        self.image = torch.where(accepted, trial, self.image)
        self.loss = torch.where(accepted, loss, self.loss)
        self._gradient = torch.where(accepted, gradient, self._gradient)
        self._stride = torch.where(accepted, (self._stride * 2).clamp(max=1), self._stride / 2)

    def is_finite(self) -> bool:
        """The one question that waits for the device. A step that is not finite is never accepted."""
        return bool(self.loss.isfinite() & self._gradient.isfinite().all())

    def _proposal(self) -> Tensor:
        # A pixel that presses against the end of its range stays out of the step.
        free = torch.where(self._gradient > 0, self.image > 0, self.image < 1)
        return (self.image - self._stride * self._direction(self._gradient * free) * free).clamp_(0, 1)

    def _direction(self, gradient: Tensor) -> Tensor:
        """The two-loop recursion, with each loop as a triangular solve (Byrd, Nocedal and Schnabel, 1994)."""
        if not self._count:
            return self._scale * self._precondition(gradient)
        moves, changes = self._moves[: self._count], self._changes[: self._count]
        used = len(moves)
        oldest = self._count % used
        upper = self._products[:used, :used].roll((-oldest, -oldest), (0, 1)).triu()
        upper = upper + torch.diag(upper.diagonal() == 0)  # a discarded pair is all zeros
        along = (moves @ gradient.flatten()).roll(-oldest)
        alpha = torch.linalg.solve_triangular(upper, along[:, None], upper=True)[:, 0]
        guess = self._scale * self._precondition(gradient - (alpha.roll(oldest) @ changes).view_as(gradient))
        missing = upper.diagonal() * alpha - (changes @ guess.flatten()).roll(-oldest)
        beta: Tensor = torch.linalg.solve_triangular(upper.T, missing[:, None], upper=False)[:, 0]
        return guess + (beta.roll(oldest) @ moves).view_as(gradient)

    def _remember(self, move: Tensor, change: Tensor) -> None:
        curvature = (move * change).sum()
        useful = curvature > 1e-4 * move.norm() * change.norm()
        slot = self._count % len(self._moves)
        self._count += 1
        self._moves[slot] = torch.where(useful, move, 0).flatten()
        self._changes[slot] = torch.where(useful, change, 0).flatten()
        self._products[: self._count, slot] = self._moves[: self._count] @ self._changes[slot]
        scale = curvature / (change * self._precondition(change)).sum()
        self._scale = torch.where(useful, scale, self._scale)
