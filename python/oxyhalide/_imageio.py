"""The functions of `oxyhalide.imageio`."""

from typing import Any

import imageio.v2
import numpy

from ._buffer import Buffer


def is_interleaved(im: Any) -> bool:
    """Whether it has three axes and the last, of at most 4, looks like channels."""
    shape = numpy.shape(im)
    return len(shape) == 3 and shape[2] <= 4


def _copy(im: Any, axes: tuple[int, int, int] | None) -> Any:
    array = numpy.asarray(im)
    if axes is not None:
        return numpy.array(array.transpose(axes), order="C")
    return im.copy() if isinstance(im, Buffer) else array.copy()


def copy_to_interleaved(im: Any) -> Any:
    """A copy, with the shape `(channels, height, width)` turned to `(height, width, channels)`."""
    return _copy(im, (1, 2, 0) if numpy.ndim(im) == 3 and not is_interleaved(im) else None)


def copy_to_planar(im: Any) -> Any:
    """A copy, with the shape `(height, width, channels)` turned to `(channels, height, width)`."""
    return _copy(im, (2, 0, 1) if is_interleaved(im) else None)


def imread(uri: Any, format: Any = None, **keywords: Any) -> Any:
    """As `imageio.v2.imread`, but an image with channels is returned planar."""
    return copy_to_planar(imageio.v2.imread(uri, format, **keywords))


def imwrite(uri: Any, im: Any, format: Any = None, **keywords: Any) -> None:
    """As `imageio.v2.imwrite`, but takes planar arrays and `Buffer`s too."""
    imageio.v2.imwrite(uri, numpy.asarray(copy_to_interleaved(im)), format, **keywords)
