"""What a pipeline is compiled for."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from typing import Any

from . import _native
from ._convert import expect
from ._enums import DeviceAPI
from ._errors import halide_error, wrong_kind
from ._target_names import TargetArch, TargetFeature as Feature, TargetOS, TargetProcessorTune
from ._type import Type

_KINDS = (TargetArch, TargetOS, TargetProcessorTune, Feature)
_WORDS: dict[str, Any] = {each.word: each for kind in _KINDS for each in kind if each.word}
_WORDS |= {"32": 32, "64": 64, "hvx_128": Feature.HVX}
_TRACE_ALL = {Feature.TraceLoads, Feature.TraceStores, Feature.TraceRealizations}
_DEVICES = {
    DeviceAPI.CUDA: Feature.CUDA,
    DeviceAPI.OpenCL: Feature.OpenCL,
    DeviceAPI.Metal: Feature.Metal,
    DeviceAPI.Vulkan: Feature.Vulkan,
    DeviceAPI.Hexagon: Feature.HVX,
}
_GPUS = {*_DEVICES.values(), Feature.D3D12Compute, Feature.WebGPU} - {Feature.HVX}
_FULL_AVX512 = {
    Feature.AVX512_Skylake,
    Feature.AVX512_Cannonlake,
    Feature.AVX512_SapphireRapids,
    Feature.AVX512_Zen4,
    Feature.AVX512_Zen5,
}
# What each level of x86 adds to the one before.
_X86_LEVELS = [
    [Feature.SSE41],
    [Feature.AVX],
    [Feature.F16C, Feature.FMA, Feature.AVX2],
    [Feature.AVX512, Feature.AVX512_Skylake],
]
# These only permit the compiler to do less, or say how to do what it does anyway.
_HINTS = {
    Feature.JIT,
    Feature.NoAsserts,
    Feature.NoBoundsQuery,
    Feature.LargeBuffers,
    Feature.EnableLLVMLoopOpt,
    Feature.FMA4,
}
# These shape only the interface of a library, which a call from Python does not go through.
_LIBRARY_ONLY = {Feature.UserContext, Feature.NoRuntime, Feature.CPlusPlusMangling}


class Target:
    """A processor, a system and options.

    - `Target("x86-64-linux-avx2")` or `Target("host-strict_float")` parses text.
    - `Target(os, arch, bits, [processor_tune], [features])` gives the parts.
    - `Target()` is unknown, which `realize` takes to mean the default.
    """

    __slots__ = ("os", "arch", "bits", "processor_tune", "_features", "_vector_bits", "_from_host")

    def __init__(self, *parts: Any) -> None:
        self.os, self.arch, self.bits = TargetOS.OSUnknown, TargetArch.ArchUnknown, 0
        self.processor_tune = TargetProcessorTune.TuneGeneric
        self._features: set[Feature] = set()
        self._vector_bits, self._from_host = 0, False
        if len(parts) == 1:
            self._parse(expect(parts[0], str).strip() or "host")
        elif 3 <= len(parts) <= 5:
            self.os, self.arch = expect(parts[0], TargetOS), expect(parts[1], TargetArch)
            self.bits = expect(parts[2], int)
            for part in parts[3:]:
                if isinstance(part, TargetProcessorTune):
                    self.processor_tune = part
                else:
                    self.set_features(part)
        elif parts:
            raise wrong_kind(parts, "a target's text, or its system, architecture and bits")

    def _parse(self, text: str) -> None:
        first, *rest = words = text.split("-")
        if first == "host":
            self._parse(_native.host_target())
            self._from_host = True
            levels = [level for level in _X86_LEVELS if level[-1] in self._features]
            for level in _X86_LEVELS[: _X86_LEVELS.index(levels[0])] + levels if levels else []:
                self._features.update(level)
        named: set[str] = set()
        for word in rest if first == "host" else words:
            meaning = _WORDS.get(word)
            if isinstance(meaning, Feature):
                self._features.add(meaning)
            elif word == "trace_all":
                self._features |= _TRACE_ALL
            elif re.fullmatch("vector_bits_[0-9]{1,5}", word):
                self._vector_bits = int(word.rpartition("_")[2])
            elif meaning is None or (field := _FIELDS[type(meaning)]) in named:
                reason = "is unknown" if meaning is None else "contradicts an earlier name"
                raise halide_error(f"in the target `{text}`, `{word}` {reason}", _FORM)
            else:
                named.add(field)
                setattr(self, field, meaning)
        if not self._is_known():
            raise halide_error(f"the target `{text}` is incomplete", _FORM)

    def _is_known(self) -> bool:
        return bool(self.os and self.arch and self.bits)

    def _copy(self) -> Target:
        copy = Target(self.os, self.arch, self.bits, self.processor_tune, self._features)
        copy._vector_bits, copy._from_host = self._vector_bits, self._from_host
        return copy

    @staticmethod
    def validate_target_string(name: str) -> bool:
        """Whether `Target(name)` would succeed."""
        try:
            Target(name)
        except _native.HalideError:
            return False
        return True

    def to_string(self) -> str:
        """Text that parses back to this target."""
        features = self._features
        traces_all = features >= _TRACE_ALL
        words = [each.word for each in (features - _TRACE_ALL if traces_all else features)]
        words = sorted(words + ["trace_all"] * traces_all + ["hvx_128"] * (Feature.HVX in features))
        tune = [self.processor_tune.word] if self.processor_tune else []
        width = [f"vector_bits_{self._vector_bits}"] if self._vector_bits else []
        return "-".join([self.arch.word, str(self.bits), self.os.word, *tune, *words, *width])

    def has_feature(self, feature: Feature) -> bool:
        """Whether the feature is set."""
        return expect(feature, Feature) in self._features

    def features_any_of(self, features: Iterable[Feature]) -> bool:
        """Whether any of these is set."""
        return any(map(self.has_feature, features))

    def features_all_of(self, features: Iterable[Feature]) -> bool:
        """Whether all of these are set."""
        return all(map(self.has_feature, features))

    def set_feature(self, f: Feature, value: bool = True) -> None:
        """Sets or clears a feature."""
        if expect(f, Feature) != Feature.FeatureEnd:
            (self._features.add if value else self._features.discard)(f)

    def set_features(self, features: Iterable[Feature], value: bool = True) -> None:
        """Sets or clears several features."""
        for feature in features:
            self.set_feature(feature, value)

    def with_feature(self, feature: Feature) -> Target:
        """A copy with the feature set."""
        copy = self._copy()
        copy.set_feature(feature)
        return copy

    def without_feature(self, feature: Feature) -> Target:
        """A copy with the feature cleared."""
        copy = self._copy()
        copy.set_feature(feature, False)
        return copy

    def has_gpu_feature(self) -> bool:
        """Whether it names a GPU's interface."""
        return self.features_any_of(_GPUS)

    def supports_device_api(self, device: DeviceAPI) -> bool:
        """Whether it names this kind of device."""
        if device == DeviceAPI.Default_GPU:
            return self.has_gpu_feature()
        return device not in _DEVICES or _DEVICES[device] in self._features

    def supports_type(self, type: Type, device: DeviceAPI | None = None) -> bool:
        """Whether every device that it names, or just `device`, can compute with `type`."""
        named = (
            self._features if device in (None, DeviceAPI.Default_GPU) else {_DEVICES.get(device)}
        )
        lacking = {Feature.Metal, Feature.D3D12Compute, Feature.WebGPU}
        if type.is_float() and Feature.CLDoubles not in self._features:
            lacking.add(Feature.OpenCL)
        if (
            Feature.VulkanFloat64 if type.is_float() else Feature.VulkanInt64
        ) not in self._features:
            lacking.add(Feature.Vulkan)
        return type.bits() < 64 or lacking.isdisjoint(named)

    def natural_vector_size(self, type: Type) -> int:
        """How many values of `type` fill a vector register."""
        if not self._is_known():
            raise halide_error(f"the target `{self}` is incomplete", _FORM)
        has, is_float, size = self.has_feature, expect(type, Type).is_float(), type.bytes()
        if self.arch == TargetArch.X86:
            partial_avx512 = has(Feature.AVX512) or has(Feature.AVX512_KNL)
            if self.features_any_of(_FULL_AVX512) or (partial_avx512 and is_float):
                return 64 // size
            is_wide = partial_avx512 or has(Feature.AVX2) or (has(Feature.AVX) and is_float)
            return (32 if is_wide else 16) // size
        if self.arch == TargetArch.Hexagon:
            return 128 // size if has(Feature.HVX) and not is_float else 1
        if self.arch == TargetArch.WebAssembly and not has(Feature.WasmSimd128):
            return 1
        return (self._vector_bits // 8 or 16) // size

    def has_large_buffers(self) -> bool:
        """Whether `LargeBuffers` is set on a 64-bit target."""
        return self.bits == 64 and self.has_feature(Feature.LargeBuffers)

    def maximum_buffer_size(self) -> int:
        """The size in bytes that Halide would allow. oxyhalide always allows the larger one."""
        return 2**63 - 1 if self.has_large_buffers() else 2**31 - 1

    def supported(self) -> bool:
        """Whether the compiler knows this processor and all these features."""
        try:
            _native.normalize_target(self._native_text())
        except _native.HalideError:
            return False
        return True

    def _native_text(self, omitted: Iterable[Feature] = (), *, stays_here: bool = False) -> str:
        """The same target, as the Rust crate spells it.

        `host` there means every instruction of this processor, which a library that may leave the
        machine gets only if it was asked for by that name.
        """
        host, features = _host(), self._features - _HINTS - set(omitted)
        is_host = (self.arch, self.bits, self.os) == (host.arch, host.bits, host.os)
        if is_host and (stays_here or self._from_host) and features >= host._features:
            words, features = ["host"], features - host._features
        else:
            words = [self.arch.word, str(self.bits), self.os.word]
        return "-".join(words + sorted(feature.word for feature in features))

    def _parts(self) -> tuple[object, ...]:
        return self.os, self.arch, self.bits, self.processor_tune, self._features, self._vector_bits

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Target) and self._parts() == other._parts()

    __hash__ = None  # type: ignore[assignment]

    def __str__(self) -> str:
        return self.to_string()

    def __repr__(self) -> str:
        return f"<oxyhalide.Target {self}>"


_FIELDS = {TargetArch: "arch", int: "bits", TargetOS: "os", TargetProcessorTune: "processor_tune"}
_FORM = "write `host` or `ARCH-BITS-OS`, then any features, as in `x86-64-linux-avx2`"


@functools.cache
def _host() -> Target:
    return Target("host")


def get_host_target() -> Target:
    """This machine."""
    return _host()._copy()


def get_target_from_environment() -> Target:
    """What `HL_TARGET` names, else this machine."""
    return Target(os.environ.get("HL_TARGET", ""))


def get_jit_target_from_environment() -> Target:
    """What `OXY_TARGET` names, else `HL_JIT_TARGET`, else this machine."""
    ours = os.environ.get("OXY_TARGET", "").strip()
    text = _native.normalize_target(ours) if ours else os.environ.get("HL_JIT_TARGET", "")
    return Target(text).with_feature(Feature.JIT)


def jit_text(target: Target | None) -> str:
    if target is None or expect(target, Target) == Target():
        target = get_jit_target_from_environment()
    return target._native_text(_LIBRARY_ONLY, stays_here=True)


def target_feature_for_device_api(device: DeviceAPI) -> Feature:
    """The feature that names a kind of device, or else `FeatureEnd`."""
    return _DEVICES.get(device, Feature.FeatureEnd)


def host_supports_target_device(target: Target) -> bool:
    """Whether this machine has each kind of device that the target names."""
    named = filter(expect(target, Target).has_feature, [*_GPUS, Feature.HVX])
    return all(_native.has_device(feature.word) for feature in named)


def backend_name(device: DeviceAPI, target: Target | None) -> str:
    """The back end that `device` means for a target."""
    words = jit_text(target).split("-")
    if expect(device, DeviceAPI) in _DEVICES:
        words = [_DEVICES[device].word]
    for name in ("cuda", "opencl"):
        if name in words:
            return name
    raise halide_error("no GPU is named", "pass a target that has `cuda` or `opencl`")
