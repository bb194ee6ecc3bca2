"""What `profile` and `explain` give."""

from __future__ import annotations

import html
import os
from dataclasses import dataclass, field
from pathlib import Path

from . import _native


@dataclass(kw_only=True)
class FuncProfile:
    """One function's part of a `Profile`."""

    name: str
    time: float
    """Its seconds of a run on the clock, without what it reads."""
    share: float
    """The same as a fraction of the run."""
    threads_busy: float
    """How many threads were at work while it was computed, on average."""
    peak_bytes: int
    """Its largest allocation on each thread, added up."""
    recomputation: float | None
    """The values that it computed over those in the box that its readers need, if known."""
    includes: list[str]
    """The functions, inlined or too brief to time, whose time counts as this one's."""


@dataclass(init=False)
class Profile:
    """Where a call's time and memory go. It prints as a table."""

    time: float
    """The mean seconds of a run."""
    runs: int
    samples: int
    threads: int
    peak_scratch_bytes: int
    padded_copies: int
    funcs: list[FuncProfile]
    """The functions that are not inlined, each before its readers."""

    def __init__(self, handle: _native.Profile, /) -> None:
        self._handle: _native.Profile | None = handle
        self._table = handle.table()
        self.time, self.runs, self.samples, self.threads, peak, copies = handle.totals()
        self.peak_scratch_bytes, self.padded_copies = peak, copies
        self.funcs = [
            FuncProfile(
                name=name,
                time=time,
                share=share,
                threads_busy=threads,
                peak_bytes=size,
                recomputation=times,
                includes=includes,
            )
            for name, time, share, threads, size, times, includes in handle.rows()
        ]

    def __str__(self) -> str:
        return self._table

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_handle": None}

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@dataclass(frozen=True, kw_only=True)
class Remark:
    """One thing that may be slow."""

    kind: str
    """Such as "Gather" or "Serial"."""
    share: float | None
    """The fraction of the time that is spent there, if there was a profile."""
    text: str
    """What was found, and a remedy."""

    def __str__(self) -> str:
        share = "" if self.share is None else f", {self.share:.1%}"
        return f"{self.kind}{share}: {self.text}"


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """What a schedule does. A notebook shows the page, and `print` the remarks."""

    html: str = field(repr=False)
    """A whole page, which needs no other file and has no script."""
    remarks: list[Remark]
    """What may be slow, with a remedy for each, the most costly first."""

    def save(self, filename: str | os.PathLike[str]) -> None:
        """Writes the page."""
        Path(filename).write_text(self.html, encoding="utf-8")

    def __str__(self) -> str:
        return "\n".join(map(str, self.remarks)) or "Nothing stands out."

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 44rem; border: 0; resize: vertical"
        page = html.escape(self.html)
        return f'<iframe sandbox title="Explanation" style="{style}" srcdoc="{page}"></iframe>'
