"""The loss as docs/engine.md states it, in plain float32 with torchvision's VGG and autograd."""

import torch
from safetensors import safe_open
from torch.nn import functional
from torchvision.models import vgg
from torchvision.transforms.functional import normalize

STYLE = {1: (256, 0.02), 6: (64, 2), 11: (16, 2), 18: (4, 2)}  # index: weight, damping
CONTENT = 20


class Reference:
    def __init__(self, weights):
        self.layers = vgg.make_layers(vgg.cfgs["D"])[: CONTENT + 1].requires_grad_(False)
        with safe_open(weights, "pt") as file:
            names = self.layers.state_dict()
            self.layers.load_state_dict({name: file.get_tensor(f"features.{name}") for name in names})
        self.layers[0].padding_mode = "replicate"
        for layer in self.layers:
            if isinstance(layer, torch.nn.MaxPool2d):
                layer.ceil_mode = True

    def loss_and_gradient(self, image, photo, faces, painting, balance, depth):
        image = image.clone().requires_grad_()
        ours = self.features(image, photo.alpha)
        style = self.features(painting.pixels, painting.alpha)
        content, share = self.features(photo.pixels, photo.alpha)[CONTENT]
        faces = functional.interpolate(faces, image.shape[2:], mode="bilinear", antialias=True)
        share = share * (1 + functional.avg_pool2d(faces, 8, ceil_mode=True).flatten())
        loss = balance.content * (share * (ours[CONTENT][0] - content).square().mean(0)).mean()
        for index, (weight, damping) in list(STYLE.items())[:depth]:
            loss = loss + balance.style * weight / 341 * style_distance(ours[index], style[index], damping)
        loss = loss + roughness(image - photo.pixels, balance.smoothness + balance.face * faces)
        loss.backward()
        return loss.detach(), image.grad

    def features(self, image, alpha):
        """By layer: features [channels, positions], and how much each position counts."""
        maps, found, stride = normalize(image, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), {}, 1
        alpha = torch.ones_like(image[:, :1]) if alpha is None else alpha
        for index, layer in enumerate(self.layers):
            maps = layer(maps)
            stride *= 2 if isinstance(layer, torch.nn.MaxPool2d) else 1
            share = functional.avg_pool2d(alpha, stride, ceil_mode=True).flatten() + 1e-4
            found[index] = maps[0].flatten(1), share / share.mean()
        return found


def gaussian(features, share):
    return (features * share).mean(1), features.cov(correction=0, aweights=share)


def style_distance(ours, theirs, damping):
    (mean, covariance), (target_mean, target) = gaussian(*ours), gaussian(*theirs)
    values, vectors = torch.linalg.eigh(target + 1e-4 * torch.eye(len(target)))
    values = values + damping * target.diagonal().mean()
    error = vectors.T @ (covariance - target) @ vectors
    spread = (error.square() / (4 * (values[:, None] * values[None]).sqrt())).sum()
    return ((mean - target_mean).square().sum() + spread) / len(mean)


def roughness(paint, stiffness):
    total = 0
    for axis in (2, 3):
        steps = paint.diff(dim=axis)
        cost = steps**2 + 4 * (steps - steps.mean(1, keepdim=True)) ** 2
        total = total + (stiffness.narrow(axis, 0, steps.shape[axis]) * cost).sum()
    return total / paint.numel()


def torchvision_features(network, convolutions, image, pooling="max"):
    """Every ReLU's maps, by name, from torchvision's model with the engine's padding and rounding."""
    layers = vgg.make_layers(vgg.cfgs[{"vgg16": "D", "vgg19": "E"}[network]])
    tensors = [tensor for pair in convolutions for tensor in pair]
    layers.load_state_dict(dict(zip(layers.state_dict(), tensors, strict=True)))
    layers.to(image.dtype).requires_grad_(False)[0].padding_mode = "replicate"
    maps, found, block, place = normalize(image, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]), {}, 1, 0
    for layer in layers:
        if isinstance(layer, torch.nn.MaxPool2d):
            pool = functional.max_pool2d if pooling == "max" else functional.avg_pool2d
            maps, block, place = pool(maps, 2, ceil_mode=True), block + 1, 0
            continue
        maps = layer(maps)
        if isinstance(layer, torch.nn.ReLU):
            place += 1
            found[f"relu{block}_{place}"] = maps
    return found
