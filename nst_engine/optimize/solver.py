"""L-BFGS (Nocedal, 1980) and gradient descent over pixels in 0 to 1, with no line search.

Every decision is a tensor operation, and all state is changed in place. So the same code runs on each
device, never waits for a GPU, and can be recorded once and replayed.
"""

import math
from collections.abc import Callable, Generator

import torch
from torch import Tensor

from nst_engine.optimize.objective import Evaluation

FIRST_MOVE = 0.01  # root mean square, taken before anything is known of the curvature
TOLERATED_RISE = 1.05


class LBFGS:
    """Minimizes `objective`, with `precondition` as its first guess at the inverse Hessian.

    `image` is the best guess so far: the move that the next step would try. It takes over `start`.
    """

    def __init__(
        self,
        objective: Callable[[Tensor], Evaluation],
        start: Tensor,
        history: int,
        precondition: Callable[[Tensor], Tensor],
        first_move: float = FIRST_MOVE,
    ) -> None:
        self._objective = objective
        self._precondition = precondition
        self._first_move = start.new_tensor(first_move)
        self.image = start
        self._accepted = start.clone()
        self._loss = start.new_full((), math.inf)
        self._gradient = torch.zeros_like(start)
        self._moves = start.new_zeros(history, start.numel())  # s, in a ring
        self._changes = torch.zeros_like(self._moves)  # y, in a ring
        self._products = start.new_zeros(history, history)  # sᵢ·yⱼ, valid where i is no newer than j
        self._order = torch.arange(history, device=start.device)  # the ring's slots, oldest first
        self._stride = start.new_ones(())
        self._scale = start.new_zeros(())
        self._finite = start.new_ones((), dtype=torch.bool)

    def step(self) -> Generator[float]:
        """Take one step, yielding wherever the objective does."""
        self._judge(*(yield from self._objective(self.image)))
        # A pixel that presses against the end of its range stays out of the step.
        free = torch.where(self._gradient > 0, self._accepted > 0, self._accepted < 1)
        direction = self._direction(self._gradient * free).mul_(free)
        torch.addcmul(self._accepted, direction, self._stride, value=-1, out=self.image).clamp_(0, 1)

    def is_finite(self) -> bool:
        """Tell whether every step so far was finite. This is the one question that waits for the device."""
        return bool(self._finite & self.image.sum().isfinite())

    def _judge(self, loss: Tensor, gradient: Tensor) -> None:
        self._finite &= (loss + gradient.sum()).isfinite()
        # A step that overshoots is dropped, though its curvature is kept, and the next is half as long.
        good = loss <= self._loss * TOLERATED_RISE
        change = gradient.sub_(self._gradient)
        self._gradient.addcmul_(change, good.float())
        self._remember(change)
        for kept, new in ((self._accepted, self.image), (self._loss, loss)):
            torch.where(good, new, kept, out=kept)
        self._stride.copy_(torch.where(good, (self._stride * 2).clamp(max=1), self._stride / 2))

    def _remember(self, change: Tensor) -> None:
        guess = self._precondition(change).flatten()
        change = change.flatten()
        stiffness, size = change @ guess, guess.norm() / math.sqrt(len(guess))
        move = torch.sub(self.image.flatten(), self._accepted.flatten(), out=guess)
        curvature = move @ change
        useful = curvature > 1e-4 * move.norm() * change.norm()
        # At first there is no move, and the change is the gradient itself.
        untried = torch.where(self._loss.isinf(), self._first_move / size.clamp(min=1e-20), self._scale)
        self._scale.copy_(torch.where(useful, curvature / stiffness, untried))

        self._order.copy_(self._order.roll(-1))
        slot = self._order[-1:]
        self._moves.index_copy_(0, slot, move.masked_fill_(~useful, 0)[None])
        self._changes.index_copy_(0, slot, change.masked_fill_(~useful, 0)[None])
        self._products.index_copy_(1, slot, (self._moves @ change)[:, None])

    def _direction(self, gradient: Tensor) -> Tensor:
        """Run the two-loop recursion, with each loop as a triangular solve (Byrd et al., 1994)."""
        moves, changes, order = self._moves, self._changes, self._order
        upper = self._products.index_select(0, order).index_select(1, order).triu()
        upper = upper + torch.diag(upper.diagonal() == 0)  # An empty or discarded pair is all zeros.

        def solve(triangle: Tensor, side: Tensor) -> Tensor:
            solved: Tensor = torch.linalg.solve_triangular(triangle, side[:, None], upper=triangle is upper)
            return solved[:, 0]

        def by_slot(by_age: Tensor) -> Tensor:
            return torch.empty_like(by_age).index_copy_(0, order, by_age)

        alpha = solve(upper, (moves @ gradient.flatten()).index_select(0, order))
        gradient.view(1, -1).addmm_(by_slot(alpha)[None], changes, alpha=-1)
        guess = self._precondition(gradient).mul_(self._scale)
        beta = solve(upper.T, upper.diagonal() * alpha - (changes @ guess.flatten()).index_select(0, order))
        guess.view(1, -1).addmm_(by_slot(beta)[None], moves)
        return guess


class GradientDescent:
    """Gradient descent, whose first step is `move` long, in root mean square.

    Each next one is `decay` times the last. The rest is as in `LBFGS`.
    """

    def __init__(
        self,
        objective: Callable[[Tensor], Evaluation],
        start: Tensor,
        precondition: Callable[[Tensor], Tensor],
        move: float,
        decay: float = 1.0,
    ) -> None:
        self._objective = objective
        self._precondition = precondition
        self.image = start
        self._move = start.new_tensor(move * math.sqrt(start.numel()))
        self._decay = start.new_tensor(decay)

    def step(self) -> Generator[float]:
        _, gradient = yield from self._objective(self.image)
        direction = self._precondition(gradient)
        self.image.addcmul_(direction, self._move / direction.norm().clamp(min=1e-20), value=-1).clamp_(0, 1)
        self._move *= self._decay

    def is_finite(self) -> bool:
        return bool(self.image.sum().isfinite())


type Solver = LBFGS | GradientDescent
