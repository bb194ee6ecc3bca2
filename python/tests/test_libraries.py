"""Libraries for C and C++, written from Python."""

import ctypes
import platform
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import absent

import oxyhalide as hl

# What a user of Halide would write. The generated header comes first, as in Halide's lessons.
PROGRAM = """
#include "brighter.h"
#include "HalideBuffer.h"
#include <cstdio>

using Halide::Runtime::Buffer;

int main() {
    Buffer<uint8_t> out(37, 21, 3), wanted(nullptr, 0, 0, 0);
    out.set_min(-4, 2, 0);
    if (brighter(wanted, 5, out) != halide_error_code_success) return 1;
    auto in = Buffer<uint8_t>::make_interleaved(wanted.width(), wanted.height(), 3);
    in.set_min(wanted.dim(0).min(), wanted.dim(1).min(), 0);
    in.for_each_element([&](int x, int y, int c) { in(x, y, c) = x + 2 * y + 50 * c; });
    halide_set_num_threads(2);
    if (brighter(in, 5, out) != 0 || out.copy_to_host() != 0) return 2;
    int wrong = 0;
    out.for_each_element([&](int x, int y, int c) {
        wrong += out(x, y, c) != uint8_t(in(x + 1, y, c) + 5);
    });
    halide_set_error_handler([](void *, const char *message) { printf("%.16s ", message); });
    Buffer<float> floats(37, 21, 3);
    int status = brighter(in, 5, floats);
    printf("%d %d %s", wrong, status, brighter_metadata()->arguments[1].name);
}
"""

GENERATOR = """
import oxyhalide as hl

@hl.generator(name="add")
class Add:
    amount = hl.GeneratorParam(1)
    given = hl.InputScalar(hl.Int(32))
    total = hl.OutputScalar(hl.Int(32))

    def generate(self):
        self.total[()] = self.given + self.amount + self.natural_vector_size(hl.Int(32))

if __name__ == "__main__":
    hl.main()
"""


def brighter():
    x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")
    src, offset = hl.ImageParam(hl.UInt(8), 3, "src"), hl.Param(hl.UInt(8), "offset")
    out = hl.Func("brighter")
    out[x, y, c] = src[x + 1, y, c] + offset
    out.vectorize(x, 16).parallel(y)
    return out, [src, offset]


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("first", ["brighter.h", "HalideBuffer.h"])
def test_a_program_written_for_halide_calls_our_library(first, halide, tmp_path):
    cxx = shutil.which("c++") or absent("c++")
    out, arguments = brighter()
    out.compile_to_static_library(tmp_path / "brighter", arguments)
    (tmp_path / "main.cpp").write_text(PROGRAM)
    headers = Path(halide.install_dir()) / "include"
    options = f"-std=c++17 -Wall -Wextra -Werror -include {first} main.cpp brighter.a -lpthread"
    run(tmp_path, cxx, "-isystem", headers, *options.split())
    assert run(tmp_path, "./a.out") == "`brighter` holds 0 -3 offset"


def test_our_library_and_halides_share_a_program(halide, cc, tmp_path):
    for module, name in [(hl, "ours"), (halide, "theirs")]:
        x, f = module.Var("x"), module.Func(name)
        f[x] = x * len(name)
        f.parallel(x).compile_to_static_library(str(tmp_path / name), [], name)
    program = """
        #include "ours.h"
        #include "theirs.h"
        int main(void) {
            int a[9], b[9];
            halide_dimension_t dim = {0, 9, 1, 0};
            halide_buffer_t out = {0, 0, (uint8_t *)a, 0, {halide_type_int, 32, 1}, 1, &dim, 0};
            if (ours(&out)) return 1;
            out.host = (uint8_t *)b;
            return theirs(&out) || a[8] != 32 || b[8] != 48;
        }
    """
    (tmp_path / "main.c").write_text(textwrap.dedent(program))
    headers = Path(halide.install_dir()) / "include"
    for archives in (["ours.a", "theirs.a"], ["theirs.a", "ours.a"]):
        run(tmp_path, cc, "-I", headers, "main.c", *archives, "-lpthread", "-lm", "-ldl")
        run(tmp_path, "./a.out")


def test_each_method_writes_its_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    out, arguments = brighter()
    arm, kind = hl.Target("arm-64-linux"), hl.OutputFileType
    out.compile_to_file("win", arguments, "f", hl.Target("x86-64-windows-sse41"))
    out.compile_to_assembly("a.s", arguments, arm)
    out.compile_to_bitcode("a.bc", arguments, "f", target=arm)
    out.compile_to_llvm_assembly("a.ll", arguments, fn_name="f")
    out.compile_to_object("a.o", arguments, hl.Target("wasm-32-wasmrt-wasm_simd128"))
    out.compile_to_c("a.c", arguments)
    hl.Pipeline(out).compile_to_header("a.h", arguments[::-1])
    out.compile_to({kind.stmt_html: "a.html", kind.object: "b.o"}, arguments, "f", arm)
    levels = [hl.Target("x86-64-linux-avx-avx2-f16c-fma-sse41"), hl.Target("x86-64-linux")]
    out.compile_to_multitarget_static_library("both", arguments, levels)
    hl.compile_standalone_runtime("runtime.o", arm)
    expected = {
        "win.h": b"int f(struct halide_buffer_t *src_buffer, uint8_t offset_value, ",
        "win.obj": b"CreateThread",
        "a.s": b".16b",
        "a.bc": b"BC\xc0\xde",
        "a.ll": b"i32 @f_argv(",
        "a.o": b"\0asm",
        "a.c": b"int brighter_argv(",
        "a.h": b"int brighter(uint8_t offset_value, ",
        "a.html": b"<pre>",
        "b.o": b"\x7fELF",
        "both.h": b"int brighter(",
        "both.a": b"x86-64-linux-avx2,x86-64-linux",
        "runtime.o": b"halide_do_par_for",
    }
    assert {path.name for path in tmp_path.iterdir()} == set(expected)
    assert [name for name, text in expected.items() if text not in Path(name).read_bytes()] == []


def test_a_target_that_is_spelled_out_is_never_taken_for_the_host(tmp_path):
    (out, arguments), host = brighter(), hl.get_host_target()
    for target, is_host in [(host, True), (hl.Target(host.to_string()), False)]:
        out.compile_to_object(tmp_path / "a.o", arguments, target)
        assert (b"was compiled for `host`" in (tmp_path / "a.o").read_bytes()) == is_host


def write_objects(module, folder, targets, suffixes):
    x, out = module.Var("x"), module.Func("ramp")
    out[x] = module.f32(x) * module.f32(0.1) - 1
    out.parallel(x)
    folder.mkdir()
    targets = [module.Target(target) for target in targets]
    out.compile_to_multitarget_object_files(str(folder / "lib"), [], targets, suffixes)
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("targets", "suffixes"),
    [
        (["x86-64-linux-sse41", "x86-64-linux"], []),
        (["x86-64-windows-sse41", "x86-64-windows"], ["new", "old"]),
        (["x86-64-linux-sse41-no_runtime", "x86-64-linux-no_runtime"], ["new", "old"]),
        (["arm-64-linux"], ["only"]),
    ],
)
def test_objects_for_several_targets_have_halides_names(targets, suffixes, halide, tmp_path):
    ours = write_objects(hl, tmp_path / "ours", targets, suffixes)
    assert ours == write_objects(halide, tmp_path / "theirs", targets, suffixes)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the targets are x86")
def test_the_wrapper_calls_the_object_that_suits_the_processor(cc, tmp_path):
    qemu, folder = shutil.which("qemu-x86_64") or absent("qemu-x86_64"), tmp_path / "objects"
    targets = ["x86-64-linux-avx2-fma", "x86-64-linux-avx2-f16c-fma", "x86-64-linux"]
    files = write_objects(hl, folder, targets, ["fused", "again", "plain"])
    program = """
        #include "lib.h"
        #include <stdio.h>
        int main(void) {
            float values[11];
            halide_dimension_t dim = {0, 11, 1, 0};
            halide_buffer_t out = {0, 0, (uint8_t *)values, 0, {halide_type_float, 32, 1}, 1, &dim};
            if (ramp(&out)) return 1;
            printf("%a", values[10]);
        }
    """
    (folder / "main.c").write_text(textwrap.dedent(program))
    run(folder, cc, "main.c", *(name for name in files if name != "lib.h"), "-lpthread", "-lm")
    # Only a fused 10 * 0.1 - 1 keeps the error of 0.1.
    assert run(folder, qemu, "-cpu", "Haswell", "./a.out") == "0x1p-26"
    assert run(folder, qemu, "-cpu", "Nehalem", "./a.out") == "0x0p+0"
    assert b"oxy_avx2_body" in (folder / "lib-fused.o").read_bytes()
    assert b"oxy_avx2_body" not in (folder / "lib_wrapper.o").read_bytes()

    for index, suffixes in enumerate([["one"], ["a", "b", "a"]]):
        with pytest.raises(hl.HalideError, match="3 targets cannot have the suffixes"):
            write_objects(hl, tmp_path / str(index), targets, suffixes)
        assert not any((tmp_path / str(index)).iterdir())


def test_mistakes_name_the_line_and_write_nothing(tmp_path):
    out, arguments = brighter()
    files = {hl.OutputFileType.c_header: tmp_path / "a.h"}
    stub = {hl.OutputFileType.cpp_stub: tmp_path / "a.stub.h"}
    for call, message in [
        ((files, arguments[:1], "f"), "the inputs of `f` lack `offset`"),
        ((files, arguments, "f(); int g"), "cannot be the name of a C function"),
        ((files, [*arguments, out.output_buffer()], "f"), "only Params and ImageParams"),
        ((files, arguments, "f", hl.Target("host-hvx")), "unknown name `hvx`"),
        ((files | stub, arguments, "f"), "writes no `cpp_stub` files"),
    ]:
        with pytest.raises(hl.HalideError, match=r"test_libraries\.py:\d+: ") as caught:
            out.compile_to(*call)
        assert message in str(caught.value)
    assert not any(tmp_path.iterdir())


def test_a_script_of_generators_has_halides_command_line(cc, tmp_path):
    (tmp_path / "make.py").write_text(GENERATOR)
    make = [sys.executable, "make.py", "-o", "out"]
    options = "-g add -f add_more -n lib amount=30 -e o,h -v 1 target=host-no_runtime"
    assert run(tmp_path, *make, *options.split()) == "out/lib.o\nout/lib.h\n"
    run(tmp_path, *make, "-r", "runtime", "target=host")
    run(tmp_path, cc, "-shared", "-o", "lib.so", "out/lib.o", "out/runtime.a", "-Wl,-z,defs")

    total = ctypes.c_int32()
    # A halide_buffer_t of no dimensions: `host`, then the type i32 with one lane.
    buffer = (ctypes.c_uint64 * 7)(0, 0, ctypes.addressof(total), 0, 32 << 8 | 1 << 16)
    assert ctypes.CDLL(tmp_path / "lib.so").add_more(500, buffer) == 0
    assert total.value == 530 + hl.get_host_target().natural_vector_size(hl.Int(32))

    for words, message in [
        ("amount=2", "no target is given"),
        ("target=host -g other", "no generator is named `other`"),
        ("target=host size=2", "no generator parameter ['size']"),
        ("target=host -e pdf", "writes no `pdf` files"),
    ]:
        done = subprocess.run([*make, *words.split()], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode != 0
        assert message in done.stderr
        assert "Traceback" not in done.stderr
