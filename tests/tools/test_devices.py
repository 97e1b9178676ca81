"""ptxvm devices, and the choice of device where NVIDIA's driver is absent, empty or broken."""

import json
import re

import pytest


def fake_driver(run, tmp_path, root, init_result=None):
    """A libcuda.so.1 whose cuInit returns `init_result`; with None it lacks every call."""
    names = re.findall(r"CALL\(cu\w+,\s*\\?\s*(cu\w+)", (root / "runtime/cu/calls.h").read_text())
    bodies = {name: "(void) { return 999; }" for name in names}
    bodies["cuInit"] = f"(void) {{ return {init_result}; }}"
    bodies["cuGetErrorName"] = '(int r, const char **s) { *s = "CUDA_ERROR_FAKE"; return 0; }'
    source = "".join(f"int {name}{body}\n" for name, body in bodies.items())
    (tmp_path / "fake.c").write_text("int nothing;" if init_result is None else source)
    run("cc", "-shared", "-fPIC", "fake.c", "-o", "libcuda.so.1")
    return {"LD_LIBRARY_PATH": tmp_path, "PTXVM_DEVICE": "auto"}


def listed(done):
    return {device["id"]: device for device in json.loads(done.stdout)["devices"]}


def test_the_table_and_the_json_list_the_machines_devices(ptxvm):
    env = {"PTXVM_VM_DEVICES": 2}
    table = ptxvm("devices", "--device", "vm:1", env=env).stdout
    assert re.search(r"^vm:0 .* sm_90 .* no$", table, re.M)
    assert re.search(r"^vm:1 .* yes$", table, re.M)
    devices = listed(ptxvm("devices", "--json", "--device", "vm:1", env=env))
    assert [name for name, device in devices.items() if device["is_default"]] == ["vm:1"]
    assert devices["vm:0"]["is_vm"]
    assert devices["vm:0"]["max_block"] == [1024, 1024, 64]
    assert devices["vm:0"]["uuid"] != devices["vm:1"]["uuid"]


def test_a_device_that_does_not_exist_is_named(ptxvm):
    assert "vm:7" in ptxvm("devices", "--device", "vm:7", code=1).stderr


@pytest.mark.parametrize(("result", "reason"), [(100, "finds no device"), (34, "stub")])
def test_auto_picks_the_machine_when_the_driver_has_no_gpu(
    ptxvm, run, tmp_path, root, result, reason
):
    env = fake_driver(run, tmp_path, root, result)
    assert listed(ptxvm("devices", "--json", env=env))["vm:0"]["is_default"]
    assert reason in ptxvm("devices", "--device", "gpu", env=env, code=1).stderr


@pytest.mark.parametrize(("result", "reason"), [(803, "from cuInit"), (None, "lacks cuInit")])
def test_a_broken_driver_is_an_error_and_no_fall_to_the_machine(
    ptxvm, run, tmp_path, root, result, reason
):
    done = ptxvm("devices", "--json", env=fake_driver(run, tmp_path, root, result), code=1)
    assert reason in done.stderr
    assert not listed(done)["vm:0"]["is_default"]


def test_a_driver_that_cannot_be_loaded_is_an_error(ptxvm, tmp_path):
    (tmp_path / "libcuda.so.1").write_text("cut short")
    env = {"LD_LIBRARY_PATH": tmp_path, "PTXVM_DEVICE": "auto"}
    assert "cannot be loaded" in ptxvm("devices", env=env, code=1).stderr


def test_the_stand_in_driver_counts_as_the_machine(ptxvm, prefix):
    env = {"LD_LIBRARY_PATH": prefix / "lib/ptxvm", "PTXVM_DEVICE": "auto"}
    assert list(listed(ptxvm("devices", "--json", env=env))) == ["vm:0"]
