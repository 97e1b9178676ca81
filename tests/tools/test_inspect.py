"""ptxvm inspect and ptxvm diff, on files that nvcc makes from tests/loader/inspect/sample.cu."""

import json
import os
import re
import shutil
import struct
import subprocess

import pytest

SCALE = "_Z5scaleIfLi4EEvPT_S0_c"
KERNELS = {SCALE, "takes_large", "count_up", "empty"}
TARGETS = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_80,code=compute_80"


@pytest.fixture(scope="module")
def built(tmp_path_factory, root, cuda_home):
    folder = tmp_path_factory.mktemp("inspect")
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    source = root / "tests/loader/inspect/sample.cu"
    for flags in (
        f"{source} -ptx -arch=compute_80 -o k.ptx",
        f"{source} -cubin -arch=sm_80 -DTILE=128 -o wide.cubin",
        f"{source} -c {TARGETS} -Xfatbin -compress-all -Xcompiler -fPIC -o k.o",
        "k.ptx -cubin -arch=sm_80 -o k.cubin",
        f"k.ptx -fatbin {TARGETS} --compress-mode=none -o k.fatbin",
        f"k.o main.c -arch=sm_80 -cudart shared -L{cuda_home}/lib -o app",
    ):
        subprocess.run([cuda_home / "bin/nvcc", *flags.split()], cwd=folder, check=True)
    subprocess.run(["cc", "-shared", "k.o", "-o", "libk.so"], cwd=folder, check=True)
    shutil.copy(folder / "k.o", folder / "a_member_with_a_long_name.o")
    subprocess.run(["ar", "rc", "libk.a", "a_member_with_a_long_name.o"], cwd=folder, check=True)
    return folder


@pytest.fixture
def report(ptxvm):
    return lambda *args, **how: json.loads(ptxvm("inspect", "--json", *args, **how).stdout)


def kernel_named(image, name):
    return next(kernel for kernel in image["kernels"] if kernel["name"] == name)


@pytest.mark.parametrize("name", ["k.fatbin", "k.o", "libk.so", "libk.a", "app"])
def test_containers_hold_the_same_kernels(report, built, name):
    images = [image for image in report(built / name)["images"] if image["kernels"]]
    assert sorted(f"{image['kind']} {image['arch']}" for image in images) == [
        "cubin sm_80",
        "ptx sm_80",
    ]
    for image in images:
        assert {kernel["name"] for kernel in image["kernels"]} == KERNELS
        assert image["member"] == ("a_member_with_a_long_name.o" if name == "libk.a" else None)


@pytest.mark.parametrize("name", ["k.ptx", "k.cubin"])
def test_a_kernels_facts(report, built, name):
    scale = kernel_named(report(built / name)["images"][0], SCALE)
    assert scale["demangled"] == "void scale<float, 4>(float*, float, char)"
    assert [(p["offset"], p["size"]) for p in scale["params"]] == [(0, 8), (8, 4), (12, 1)]
    assert (scale["shared_bytes"], scale["max_threads"]) == (1024, [256, 1, 1])
    assert scale["stack_bytes"] == (64 if name == "k.cubin" else None)
    assert (scale["registers"] is None) == (name == "k.ptx")
    assert sum(scale["instruction_mix"].values()) == scale["instruction_count"]


def test_the_table_is_aligned(ptxvm, built):
    lines = ptxvm("inspect", built / "k.cubin").stdout.splitlines()
    start = next(i for i, line in enumerate(lines) if line.endswith("  kernel"))
    names = {line[lines[start].index("kernel") :] for line in lines[start + 1 : start + 5]}
    assert names > {"takes_large", "count_up", "empty"}


def test_sizes_rank_targets_and_kernels(ptxvm, built):
    targets, kernels = ptxvm("inspect", built / "k.o", "--sizes").stdout.split("space by kernel")
    assert "cubin sm_80" in targets
    assert "scale<float, 4>" in kernels.splitlines()[2]


def test_for_says_what_the_driver_would_do(ptxvm, built):
    assert "loads the cubin" in ptxvm("inspect", built / "app", "--for", "sm_86").stdout
    later = ptxvm("inspect", built / "app", "--for", "sm_90")
    assert "compiles the PTX" in later.stdout
    assert "will not run" not in later.stdout + later.stderr
    assert "needs a newer GPU" in ptxvm("inspect", built / "app", "--for", "sm_75", code=1).stdout


@pytest.mark.parametrize(
    ("flags", "blocks", "limits"),
    [
        ("--block 256 --for sm_86", 6, ["warps"]),
        ("--block 32 --shared 40000", 3, ["shared_memory"]),
        ("--block 512", 0, ["launch_bounds"]),
    ],
)
def test_occupancy(report, built, flags, blocks, limits):
    occupancy = kernel_named(report(built / "k.cubin", *flags.split())["images"][0], SCALE)[
        "occupancy"
    ]
    assert (occupancy["blocks"], occupancy["limits"]) == (blocks, limits)


def test_a_block_may_be_a_shape(report, built):
    shaped = report(built / "k.cubin", "--block", "16,16", "--shared", "40K")
    assert shaped == report(built / "k.cubin", "--block", 256, "--shared", 40960)


def test_extract_ignores_names_in_the_file(ptxvm, run, built, cuda_home, tmp_path):
    images = [f"--image3=kind=elf,sm=80,file={built}/k.cubin"]
    run(
        cuda_home / "bin/fatbinary",
        "-64",
        "--create=f",
        "--ident=../../x",
        "-compress-all",
        *images,
    )
    ptxvm("inspect", "f", "--extract", "a/b")
    files = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*"))
    assert files == ["a", "a/b", "a/b/0000.sm_80.cubin", "f"]
    assert (tmp_path / files[2]).read_bytes() == (built / "k.cubin").read_bytes()


def test_control_codes_in_names_are_escaped(ptxvm, report, built, tmp_path):
    hostile = b'\x1b[2J\n"\x9b\xff'
    data = (built / "k.cubin").read_bytes().replace(b"count_up", hostile)
    (tmp_path / "bad").write_bytes(data)
    for command in (["inspect", "bad"], ["diff", "bad", built / "k.cubin"]):
        output = ptxvm(*command).stdout
        assert r'\x1b[2J\x0a"\x9b\xff' in output
        assert "\x1b" not in output
    assert kernel_named(report("bad")["images"][0], '\x1b[2J\n"\ufffd\ufffd')


def test_intact_images_outlive_damage(ptxvm, report, built, tmp_path):
    first, second = report(built / "k.o")["images"]
    data = bytearray((built / "k.o").read_bytes())
    (tmp_path / "cut").write_bytes(data[: second["offset"] + 10])
    data[first["offset"] : first["offset"] + 4] = b"oops"
    (tmp_path / "spoilt").write_bytes(data)
    for name, intact, reason in (("cut", first, "truncated"), ("spoilt", second, "zstd")):
        assert [image["offset"] for image in report(name, code=1)["images"]] == [intact["offset"]]
        assert re.search(rf"{name}: offset \d+ .*{reason}", ptxvm("inspect", name, code=1).stderr)


def test_an_entry_may_not_expand_past_the_limit(ptxvm, built, tmp_path):
    header = struct.pack("<HHIQI8xI8xQ8xQ", 2, 0x101, 64, 8, 8, 90, 0x8011, 1 << 40)
    (tmp_path / "bomb").write_bytes(struct.pack("<IHHQ", 0xBA55ED50, 1, 16, 72) + header + bytes(8))
    assert "limit of 1073741824" in ptxvm("inspect", "bomb", code=1).stderr
    assert "limit of 99" in ptxvm("inspect", built / "k.o", "--max-image", "99", code=1).stderr


def test_a_file_with_no_gpu_code_says_so(ptxvm, built, prefix):
    for path in (built / "main.c", prefix / "bin/ptxvm", os.devnull):
        assert "no GPU code" in ptxvm("inspect", path, code=1).stderr


def test_ptx_is_read_as_people_save_it_and_from_a_pipe(report, built):
    text = "\ufeff// café\r\n" + (built / "k.ptx").read_text().replace("\n", "\r\n").rstrip()
    clean = report(built / "k.ptx")["images"][0]["kernels"]
    saved = report("/dev/stdin", input=text)["images"][0]["kernels"]
    assert [k | {"code_bytes": 0} for k in saved] == [k | {"code_bytes": 0} for k in clean]


def test_cfg_shows_a_loop(ptxvm, built):
    dot = ptxvm("inspect", built / "k.fatbin", "--cfg", "--kernel", "count_up").stdout
    edges = re.findall(r"_b(\d+) -> f\d+_b(\d+)", dot)
    assert dot.startswith("digraph")
    assert "scale" not in dot
    assert any(int(target) <= int(source) for source, target in edges)
    assert "PTX" in ptxvm("inspect", built / "k.cubin", "--cfg", code=1).stderr


def test_sass_runs_nvdisasm_or_says_how_to_get_it(ptxvm, built, tmp_path):
    bare = {"PATH": tmp_path, "PTXVM_CUDA_HOME": tmp_path}
    assert "pip install" in ptxvm("inspect", built / "k.cubin", "--sass", code=1, env=bare).stderr
    stand_in = tmp_path / "nvdisasm"
    stand_in.write_text(f'#!/bin/sh\ncmp "$2" {built}/k.cubin && printf "same\\033\\n"\n')
    stand_in.chmod(0o755)
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert "same\\x1b\n" in ptxvm("inspect", built / "k.cubin", "--sass", env=path).stdout


def test_a_cubins_mix_agrees_with_nvdisasm(ptxvm, report, built):
    listing = ptxvm("inspect", built / "k.cubin", "--sass", "--kernel", "scale").stdout
    opcodes = [op for op in re.findall(r"\*/\s+(?:@\S+ )?([A-Z0-9]+)", listing) if op != "NOP"]
    scale = kernel_named(report(built / "k.cubin")["images"][0], SCALE)
    assert scale["instruction_count"] == len(opcodes)
    assert scale["instruction_mix"]["store"] == sum(op.startswith("ST") for op in opcodes)
    assert scale["instruction_mix"]["float"] == sum(
        op in ("FMUL", "FFMA", "FADD") for op in opcodes
    )


def test_diff_shows_only_what_changed(ptxvm, built):
    text = ptxvm("diff", built / "k.cubin", built / "wide.cubin").stdout
    assert re.search(r"scale<float, 4>.*\n +shared +1024 +-> +2048 +\+1024", text)
    assert "count_up" not in text
    assert "no differences" in ptxvm("diff", built / "k.o", built / "libk.so").stdout


def test_diff_tells_added_removed_and_instructions(ptxvm, built, tmp_path):
    text = (built / "k.ptx").read_text().replace("count_up", "count_down")
    (tmp_path / "new.ptx").write_text(text.replace("bar.sync \t0;", ""))
    changes = json.loads(ptxvm("diff", built / "k.ptx", "new.ptx", "--json").stdout)["kernels"]
    assert {change["name"]: change["status"] for change in changes} == {
        SCALE: "changed",
        "count_up": "removed",
        "count_down": "added",
        "takes_large": "unchanged",
        "empty": "unchanged",
    }
    assert re.search(r"sync +1 +-> +0", ptxvm("diff", built / "k.ptx", "new.ptx").stdout)


@pytest.mark.parametrize("flags", ["--for pascal", "--block 0", "--shared 8", "--cfg --json"])
def test_wrong_usage(ptxvm, built, flags):
    assert flags.split()[0] in ptxvm("inspect", built / "k.cubin", *flags.split(), code=2).stderr
