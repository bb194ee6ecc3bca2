"""Reads and writes images as planar arrays, whose `Buffer` is indexed `[x, y, c]`.

This needs the `imageio` package: `pip install "oxyhalide[imageio]"`.
"""

from ._imageio import copy_to_interleaved, copy_to_planar, imread, imwrite, is_interleaved

__all__ = ["copy_to_interleaved", "copy_to_planar", "imread", "imwrite", "is_interleaved"]
