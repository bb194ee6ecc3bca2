"""Functions that extend a source to every coordinate, and read it only within its bounds.

`bounds` has a `(min, extent)` for each of the first dimensions; a pair of `Expr()` leaves one
unbounded. Without it, the bounds are those of the `ImageParam` or `Buffer`.
"""

from ._boundary import constant_exterior, mirror_image, mirror_interior, repeat_edge, repeat_image

__all__ = ["constant_exterior", "mirror_image", "mirror_interior", "repeat_edge", "repeat_image"]
