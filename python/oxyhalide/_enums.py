"""The choices that schedules and arguments take."""

import enum


class Choice(enum.IntEnum):
    """An enumeration whose members print with their names."""

    __str__ = enum.Enum.__str__


class TypeCode(Choice):
    """The family of a `Type`."""

    Int = 0
    UInt = 1
    Float = 2
    Handle = 3
    BFloat = 4


class TailStrategy(Choice):
    """What a split does when its factor does not divide the extent. None changes a result."""

    RoundUp = 0
    GuardWithIf = 1
    Predicate = 2
    PredicateLoads = 3
    PredicateStores = 4
    ShiftInwards = 5
    ShiftInwardsAndBlend = 6
    RoundUpAndBlend = 7
    Auto = 8


class Partition(Choice):
    """Whether a loop gets a second body for the iterations away from any boundary."""

    Auto = 0
    Never = 1
    Always = 2


class MemoryType(Choice):
    """Where a function's values are kept. `GPUTexture` is `Auto`. The last two are refused."""

    Auto = 0
    Heap = 1
    Stack = 2
    Register = 3
    GPUShared = 4
    GPUTexture = 5
    LockedCache = 6
    VTCM = 7


class LoopAlignStrategy(Choice):
    """A hint of how `compute_with` should line its loops up."""

    AlignStart = 0
    AlignEnd = 1
    NoAlign = 2
    Auto = 3


class PrefetchBoundStrategy(Choice):
    """A hint of what `prefetch` should do outside a buffer, where it never faults."""

    Clamp = 0
    GuardWithIf = 1
    NonFaulting = 2


class StmtOutputFormat(Choice):
    """How `compile_to_lowered_stmt` writes its file."""

    Text = 0
    HTML = 1


class ArgumentKind(Choice):
    """What an `Argument` is."""

    InputScalar = 0
    InputBuffer = 1
    OutputBuffer = 2


class ArgInfoKind(Choice):
    """What an input or output of a generator is."""

    Scalar = 0
    Function = 1
    Buffer = 2


class ArgInfoDirection(Choice):
    """Whether a generator reads or writes an argument."""

    Input = 0
    Output = 1


class NameMangling(Choice):
    """How the symbol of an extern stage is spelled."""

    Default = 0
    C = 1
    CPlusPlus = 2


class DeviceAPI(Choice):
    """Where a loop or a buffer lives."""

    vars()["None"] = 0  # A keyword, so only `getattr` reaches it.
    Host = 1
    Default_GPU = 2
    CUDA = 3
    OpenCL = 4
    Metal = 5
    Hexagon = 6
    Vulkan = 9
