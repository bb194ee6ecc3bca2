"""Runs a pipeline over Dask arrays, and so over Zarr and xarray, a chunk at a time.

This needs the `dask` and `distributed` packages: `pip install "oxyhalide[dask]"`.
"""

try:
    from ._apply import apply
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("dask", "distributed", "numpy"):
        raise
    raise ModuleNotFoundError(
        f'oxyhalide.dask needs {error.name}\nhelp: pip install "oxyhalide[dask]"', name=error.name
    ) from error

__all__ = ["apply"]
