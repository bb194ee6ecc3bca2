"""Writes the files in photos/ with other encoders than ours. Needs numpy, pillow and tifffile.

A file's name starts with the picture that it shows, which it/photo.rs computes in the same way.
"""

import os
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageCms

os.chdir(Path(__file__).parent / "photos")
y, x = np.indices((18, 20))
grey, alpha, index = np.uint8(6 * x + 7 * y), np.uint8(255 - 5 * x), np.uint8((x + y) % 16)
rgb = np.uint8(np.dstack([40 + 8 * x, 30 + 9 * y, 255 - grey]))
rgba, grey_alpha = np.dstack([rgb, alpha]), np.dstack([grey, alpha])
black = 255 - rgb.max(2, keepdims=True)
cmyk = np.uint8(np.dstack([np.rint(255 - rgb / (255 - black) * 255), black]))


def deep(samples: np.ndarray) -> np.ndarray:
    return np.uint16(np.atleast_3d(samples).astype(int) * 256 + x[..., None]).squeeze()


def picture(samples: np.ndarray, mode: str | None = None) -> Image.Image:
    return Image.frombytes(mode, (20, 18), samples.tobytes()) if mode else Image.fromarray(samples)


indexed = picture(index, "P")
indexed.putpalette([value for i in range(16) for value in (17 * i, 255 - 17 * i, 5 * i)])
profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
exact = {"quality": 100, "subsampling": 0, "lossless": True}
turns = Image.Transpose
undo = [turns.FLIP_LEFT_RIGHT, turns.ROTATE_180, turns.FLIP_TOP_BOTTOM, turns.TRANSPOSE]
undo += [turns.ROTATE_90, turns.TRANSVERSE, turns.ROTATE_270]

for extension in ("png", "jpg", "tif", "webp"):
    options = {} if extension == "tif" else exact
    picture(rgb).save(f"rgb-profile.{extension}", icc_profile=profile, **options)
    for orientation in range(2, 9) if extension == "png" else [6]:
        exif = Image.Exif()
        exif[0x0112] = orientation
        turned = picture(rgb).transpose(undo[orientation - 2])
        turned.save(f"rgb-turned{orientation}.{extension}", exif=exif, **options)
for extension in ("png", "tif"):
    indexed.save(f"indexed.{extension}")
    picture(index > 7).save(f"bilevel.{extension}")
    picture(deep(grey)).save(f"grey16.{extension}")
    picture(grey_alpha).save(f"greya.{extension}")

picture(grey).save("grey.jpg", **exact)
picture(rgb).save("rgb-progressive.jpg", progressive=True, **exact)
picture(cmyk, "CMYK").save("rgb-cmyk.jpg", **exact)
picture(cmyk, "CMYK").save("rgb-cmyk.tif", compression="tiff_lzw")
picture(rgb).convert("YCbCr").save("rgb-jpeg.tif", compression="jpeg", quality=100)
picture(rgba).save("rgba.png")
picture(rgba).save("rgba.webp", lossless=True)
indexed.save("indexed-big.tif", big_tiff=True)

colours = np.uint16(indexed.getpalette() + [0] * 720).reshape(-1, 3).T * 257
straight = {"extrasamples": ["unassalpha"], "planarconfig": "contig"}
tifffile.imwrite("indexed-motorola.tif", index, colormap=colours, byteorder=">")
tifffile.imwrite("grey-inverted.tif", 255 - grey, photometric="miniswhite")
tifffile.imwrite("greya16.tif", deep(grey_alpha), photometric="minisblack", **straight)
tifffile.imwrite("rgba16.tif", deep(rgba), byteorder=">", rowsperstrip=5)
tifffile.imwrite("rgba-cmyk.tif", np.dstack([cmyk, alpha]), photometric="separated", **straight)
tifffile.imwrite("rgb-spare.tif", rgba, photometric="rgb", extrasamples=["unspecified"])
premultiplied = np.dstack([np.uint8(np.rint(rgb * (alpha[..., None] / 255))), alpha])
tifffile.imwrite("rgba-premultiplied.tif", premultiplied, extrasamples=["assocalpha"])
tifffile.imwrite(
    "rgb16-tiled-planes.tif",
    deep(rgb).transpose(2, 0, 1),
    photometric="rgb",
    planarconfig="separate",
    tile=(16, 16),
    compression="zlib",
    predictor=True,
)
