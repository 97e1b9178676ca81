"""ptxvm bench, at small sizes."""

import json
import math

SMALL = ("--size", 128, "--repeat", 1)


def test_each_kind_of_case_runs_and_is_verified(ptxvm):
    patterns = ("transpose/*x3 f32", "map/tanhf*f16", "*of i32, f64")
    patterns += ("*f16, b a column*", "launch", "host-copy", "sweep")
    report = json.loads(ptxvm("bench", *patterns, *SMALL, "--sweep", 3, "--json").stdout)
    results = report["results"]
    groups = {"transpose", "map", "strided-map", "launch", "host-copy", "sweep"}
    assert {result["group"] for result in results} == groups
    for result in results:
        assert result["verified"] is True
        assert math.isclose(
            result["speed"], result["baseline_seconds"] / result["seconds"], rel_tol=1e-4
        )
    assert results[0]["bytes"] == 2 * 4 * math.prod(results[0]["shape"])
    speeds = sorted(result["speed"] for result in results if result["group"] == "sweep")
    assert report["sweep"] == {"count": 3, "median": speeds[1], "lowest": speeds[0]}


def test_images_reductions_and_views_are_verified_on_general_kernels(ptxvm):
    patterns = ("image/*u8, RGB to RGBA", "image/*grey", "reduce/argmax*f32", "new-shapes", "views")
    report = json.loads(
        ptxvm("bench", *patterns, *SMALL, "--sweep", 2, "--general", "--json").stdout
    )
    padded, grey, *_ = results = report["results"]
    assert len(results) == 6 and all(result["verified"] for result in results)
    assert report["views"]["count"] == 2
    pixels = math.prod(padded["shape"][:3])
    assert math.isclose(padded["bytes"], (3 + 4 + 4) * pixels, rel_tol=1e-3)  # Alpha is read too.
    assert math.isclose(grey["bytes"], (3 + 1) * math.prod(grey["shape"]), rel_tol=1e-3)


def test_the_table_has_a_line_for_each_case(ptxvm):
    lines = ptxvm("bench", "permute/*u8*", *SMALL).stdout.splitlines()
    assert lines[-2].split() == ["case", "us", "GB/s", "speed", "against", "check"]
    assert lines[-1].startswith("permute/")
    assert lines[-1].split()[-3:] == ["device", "copy", "ok"]


def test_a_seed_fixes_a_sweep_of_odd_extents(ptxvm):
    def sweep(seed):
        return ptxvm("bench", "sweep", "--list", "--sweep", 100, "--seed", seed).stdout.splitlines()

    names = sweep(5)
    assert names == sweep(5) != sweep(6)
    shapes = [name.removeprefix("sweep/").split()[0].split("x") for name in names]
    assert {len(shape) for shape in shapes} == set(range(2, 9))
    assert all(int(extent) % 2 == 1 for shape in shapes for extent in shape)
    assert {name.split()[1] for name in names} == {"u8", "f16", "f32", "f64", "c128"}


def test_wrong_usage(ptxvm):
    assert "no case matches" in ptxvm("bench", "nothing", code=2).stderr
    assert "--repeat" in ptxvm("bench", "--repeat", 0, code=2).stderr
