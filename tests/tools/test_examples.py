"""Builds and runs each program in examples/cuda and examples/layers."""

import random
import re
import subprocess

import pytest

SAXPY = "y[999] = 1999; 0 of 1000 are wrong\n"


@pytest.fixture
def example(ptxvm, nvcc, root):
    """example(NAME, *ARGS) runs examples/cuda/NAME.cu."""

    def run_example(name, *args, **options):
        return ptxvm("exec", nvcc(name, root / f"examples/cuda/{name}.cu"), *args, **options)

    return run_example


def test_hello(example):
    expected = [f"hello from block {b}, thread {t}" for b in range(2) for t in range(4)]
    assert sorted(example("hello").stdout.splitlines()) == expected


def test_vector_add(example):
    assert example("vector_add").stdout.count(": 0 of 100000 are wrong\n") == 3


def test_indexing(example):
    line, plane, *box = example("indexing").stdout.strip().split("\n\n")
    assert line.splitlines()[1] == " 0.0 0.1 0.2 0.3 1.0 1.1 1.2 1.3 2.0 2.1"
    assert plane.splitlines()[2:] == [" 0.2 0.3 1.2 1.3 2.2", " 3.0 3.1 4.0 4.1 5.0"]
    assert box[1:] == [" 0.4 0.5 1.4 1.5\n 0.6 0.7 1.6 1.7", " 2.0 2.1 3.0 3.1\n 2.2 2.3 3.2 3.3"]


def test_reduction(example):
    total = sum(i % 100 for i in range(100003))
    assert (
        example("reduction").stdout == f"the device's sum is {total}, and the host's is {total}\n"
    )


def test_divergence(example):
    rows = re.findall(r"if (\S+)  else (\S+)  warp \d (.*)", example("divergence").stdout)
    assert rows[0] == ("#." * 16, ".#" * 16, "diverges")
    assert rows[2] == ("#" * 16 + "." * 16, "." * 16 + "#" * 16, "diverges")
    assert rows[5] == ("." * 32, "#" * 32, "stays together")


def test_streams(example):
    assert re.findall(r"(\d) at a time: 0 are wrong", example("streams").stdout) == ["1", "4"]


def test_image(example, tmp_path):
    bgr = random.Random(1).randbytes(37 * 11 * 3)
    pixels = list(zip(bgr[2::3], bgr[1::3], bgr[0::3], strict=True))
    (tmp_path / "in.bgr").write_bytes(bgr)
    example("image", "in.bgr", 37, 11)
    grey = bytes((299 * r + 587 * g + 114 * b + 500) // 1000 for r, g, b in pixels)
    assert (tmp_path / "rgb.ppm").read_bytes() == b"P6\n37 11\n255\n" + b"".join(map(bytes, pixels))
    assert (tmp_path / "grey.pgm").read_bytes() == b"P5\n37 11\n255\n" + grey
    assert "too few pixels" in example("image", "in.bgr", 37, 12, code=1).stderr
    assert example("image").stdout == "wrote rgb.ppm\nwrote grey.pgm\n"


def test_the_raw_driver_api(ptxvm, nvcc, root, cuda_home):
    # With nvcc's default, which links a static runtime that this program never starts.
    source = root / "examples/layers/raw_driver.c"
    nvrtc = next(cuda_home.glob("lib*/libnvrtc.so.13"))
    # NVRTC opens its builtins library itself, which an RPATH reaches and a RUNPATH does not.
    libraries = [
        f"-Xlinker=--disable-new-dtags,-rpath,{nvrtc.parent}",
        f"-l:{nvrtc.name}",
        "-lcuda",
    ]
    program = nvcc("raw_driver", source, "-cudart=static", *libraries)
    assert ptxvm("exec", program).stdout == SAXPY


@pytest.mark.parametrize("layer", ["driver_layer", "runtime_layer"])
def test_ptxvms_layers(run, root, prefix, tmp_path, layer):
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lptxvm"]
    run("cc", "-Wall", "-Wextra", "-Werror", root / f"examples/layers/{layer}.c", *flags)
    assert run(tmp_path / "a.out").stdout == SAXPY


def test_hot_reload(run, prefix, root, tmp_path):
    folder = root / "examples/hot_reload"
    source = (folder / "ball.cu").read_text()
    flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    run("cc", "-std=c11", "-Wall", "-Werror", folder / "hot_reload.c", *flags, "-lptxvm")

    def save(text):
        (tmp_path / "saving").write_text(text)
        (tmp_path / "saving").replace(tmp_path / "ball.cu")

    def time_after(start):
        next(line for line in program.stdout if line.startswith(start))
        return float(next(line for line in program.stdout if line.endswith(" o\n")).split()[0])

    save(source)
    command = ["timeout", "300", "./a.out"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as program:
        try:
            first = time_after("   0.10 s")
            save(source + "oops")
            second = time_after("not reloaded: ")
            save(source.replace("time += time_step", "time += 2000 * time_step"))
            assert first < second < time_after("reloaded") - 100 < 100
        finally:
            program.terminate()
