"""Slices and PNG pictures on the command line, against NumPy and Pillow."""

import numpy as np
import pytest
from PIL import Image

SMALL_BOXES = {"PTXVM_CHUNK_BYTES": 6000}


def noise(*shape, dtype="u1"):
    return np.random.default_rng(1).integers(0, np.iinfo(dtype).max, shape, dtype)


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    "text",
    [
        "::2, 10:-10",
        "..., 0",
        "-1, ::-3, 1:",
        "None, 3, ..., None, ::-1,",
        "50:10:-7, -999:999:200",
        "5:5",
        "1, 2, 2",
        "::99999999999999999999, :-99999999999999999999:-1",
    ],
)
def test_slices_are_numpys(ptxvm, tmp_path, text, order):
    a = noise(61, 700, 3, dtype="i2").astype(">i2", order=order)
    np.save(tmp_path / "a.npy", a)
    env = SMALL_BOXES if order == "C" else None
    ptxvm("transpose", f"a.npy[{text}]", "out.npy", env=env)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), eval(f"a[{text}]").T, strict=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2", "index 2 is out of range for axis 0"),
        ("0,0,0", "too many indices"),
        ("::0", "step cannot be zero"),
        ("..., ...", "only one"),
        ("1:2:3:4", "where it has '1:2:3:4'"),
        ("0, x", "where it has 'x'"),
        ("None," * 7, "limit of 8"),
    ],
)
def test_a_bad_slice_is_named(ptxvm, tmp_path, text, message):
    np.save(tmp_path / "a.npy", np.zeros((2, 3)))
    assert message in ptxvm("map", "a", f"a=a.npy[{text}]", "-o", "out.npy", code=2).stderr


def test_a_file_may_have_brackets_in_its_name(ptxvm, tmp_path):
    np.save(tmp_path / "a.npy", np.arange(3))
    (tmp_path / "a.npy").rename(tmp_path / "a[1]")
    ptxvm("map", "a+b", "a=a[1]", "b=a[1][::-1]", "-o", "out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == [2, 2, 2]


def test_several_outputs_count_their_indices_through_the_whole(ptxvm, tmp_path):
    a = noise(90, 80, dtype="i2")
    np.save(tmp_path / "a.npy", a)
    ptxvm("map", "a+i", "i0==i1", "a=a.npy[::2]", "-o", "x.npy", "-o", "y.npy", env=SMALL_BOXES)
    np.testing.assert_array_equal(
        np.load(tmp_path / "x.npy"), a[::2] + np.arange(3600).reshape(45, 80)
    )
    np.testing.assert_array_equal(
        np.load(tmp_path / "y.npy"), np.eye(45, 80, dtype="?"), strict=True
    )
    ptxvm("map", "i0*i1", "--shape", "2,3", "-o", "x.npy")
    assert np.load(tmp_path / "x.npy").tolist() == [[0, 0, 0], [0, 1, 2]]
    assert "as many -o" in ptxvm("map", "1", "2", "3", "-o", "x", "-o", "y", code=2).stderr


def test_a_photo_becomes_grey(ptxvm, tmp_path):
    photo = noise(40, 50, 3)
    Image.fromarray(photo).save(tmp_path / "photo.png")
    channels = [f"{name}=photo.png[..., {i}]" for i, name in enumerate("rgb")]
    ptxvm("map", "0.5*r+0.75*g-0.125*b", *channels, "-o", "grey.png", env=SMALL_BOXES)
    wanted = np.rint(photo @ [0.5, 0.75, -0.125]).clip(0, 255).astype("u1")
    np.testing.assert_array_equal(Image.open(tmp_path / "grey.png"), wanted, strict=True)


@pytest.mark.parametrize(
    ("mode", "seen_as"),
    [("1", "L"), ("L", "L"), ("LA", "LA"), ("P", "RGB"), ("RGBA", "RGBA"), ("I;16", "I;16")],
)
def test_every_kind_of_picture_is_read_and_written(ptxvm, tmp_path, mode, seen_as):
    deep = mode == "I;16"
    picture = Image.fromarray(noise(9, 13, dtype="u2") if deep else noise(9, 13, 4)).convert(mode)
    if mode == "P":
        picture = picture.convert("RGB").convert("P")
    picture.save(tmp_path / "in.png")
    ptxvm(
        "transpose",
        "in.png[::-1]",
        "out.png",
        "--axes",
        "0,1,2"[: 2 * np.ndim(picture.convert(seen_as)) - 1],
    )
    wanted = np.array(picture.convert(seen_as))[::-1]
    np.testing.assert_array_equal(Image.open(tmp_path / "out.png"), wanted, strict=True)


def test_a_mask_is_black_and_white(ptxvm, tmp_path):
    ptxvm("map", "i1>0", "--shape", "1,2", "-o", "mask.PNG")
    assert np.array(Image.open(tmp_path / "mask.PNG")).tolist() == [[0, 255]]


def test_bad_pictures_are_named_and_the_old_output_stays(ptxvm, tmp_path):
    Image.fromarray(noise(20, 20)).save(tmp_path / "good.png")
    good = (tmp_path / "good.png").read_bytes()
    (tmp_path / "out.png").write_text("old")
    spoilt = good[:100] + bytes([good[100] ^ 1]) + good[101:]
    for contents, cause in (
        (good[:-20], "cut short"),
        (spoilt, "IDAT"),
        (b"GIF89a" * 9, "Not a PNG"),
    ):
        (tmp_path / "bad.png").write_bytes(contents)
        message = ptxvm("map", "a", "a=bad.png", "-o", "out.png", code=1).stderr
        assert "bad.png" in message and cause in message
    assert "not (20,)" in ptxvm("map", "a", "a=good.png[0]", "-o", "out.png", code=1).stderr
    assert (tmp_path / "out.png").read_text() == "old"
