"""HTTP around the sessions of `answering`. It needs the `serve` extra."""

from evergrow.errors import MissingExtraError

try:
    from evergrow.service.running import Address, run
    from evergrow.service.workers import Follower, Teacher
except ModuleNotFoundError as error:
    raise MissingExtraError("serve") from error

__all__ = ["Address", "Follower", "Teacher", "run"]
