"""What a CUDA graph does to a step, on any device.

A graph keeps the operators that ran and the tensors that they touched, and none of the Python around them.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map


class Recording(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        result = operator(*args, **kwargs or {})
        self.calls.append((operator, (args, kwargs or {}), result))
        return result

    def replay(self):
        fresh = {}
        for operator, arguments, result in self.calls:
            args, kwargs = tree_map(lambda each: fresh.get(id(each), each), arguments)
            for old, new in zip(tree_leaves(result), tree_leaves(operator(*args, **kwargs)), strict=True):
                if isinstance(old, torch.Tensor):
                    fresh[id(old)] = new


def capture(step):
    with Recording() as recording:
        step()
    return recording.replay
