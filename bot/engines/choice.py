"""The engines that a host's settings ask for."""

from bot.config import Config
from bot.engines import Fleet
from bot.engines.cluster import RayFleet
from bot.engines.local import LocalFleet


def fleet_for(config: Config) -> Fleet:
    if config.ray_address:
        return RayFleet(config.ray_address, config.network)
    return LocalFleet(config.device_names, config.weights, config.network)
