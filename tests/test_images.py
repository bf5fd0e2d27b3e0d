"""Image folders as people keep them."""

from pathlib import Path

import numpy as np
import pytest
from making import files_in, picture, read, save_pictures, write, write_rows
from PIL import Image

from noisecli.features.images import open_image


def test_clutter_is_neither_a_class_nor_a_row():
    save_pictures("d", 2)
    for name in (
        ".ipynb_checkpoints/a.jpg",
        "__MACOSX/red/._a.jpg",
        ".DS_Store",
        "red/._x.jpg",
        "red/Thumbs.db",
    ):
        write(f"d/{name}", Path("d/red/000.jpg").read_bytes())
    dataset = read("d")
    assert (dataset.classes, len(dataset)) == (("blue", "red"), 4)


def test_every_format_is_counted_once_and_decoded_by_content(cli):
    save_pictures("d", 2)
    Path("d/red/more").mkdir()
    names = {
        "a.JPG": "JPEG",
        "b.webp": "WEBP",
        "c.avif": "AVIF",
        "d.bmp": "BMP",
        "e.tiff": "TIFF",
        "gif.jpg": "GIF",
    }
    for size, (name, form) in enumerate((names | {"more/it's é.png": "PNG"}).items()):
        picture("red", size=(40 + 30 * size, 90)).save(f"d/red/{name}", form)
        assert np.array(open_image(f"d/red/{name}", 32)).mean((0, 1)) == pytest.approx((248, 6, 6), abs=12)
    assert cli.json("train d --encoder none --epochs 2")["rows"] == 11


def test_exif_rotation_is_applied():
    image, exif = Image.new("RGB", (60, 30), "black"), Image.Exif()
    image.paste("white", (0, 0, 30, 30))
    exif[0x0112] = 6
    image.save("a.jpg", exif=exif)
    upright = np.array(open_image("a.jpg", 60))
    assert upright.shape == (60, 30, 3)
    assert upright[:25].min() > 230 > 25 > upright[35:].max()


@pytest.mark.parametrize(("mode", "name"), [("CMYK", "a.jpg"), ("P", "a.png"), ("RGBA", "a.png")])
def test_colour_modes_give_the_right_colours(mode, name):
    Image.new("RGB", (16, 16), (204, 51, 0)).convert(mode).save(name)
    assert open_image(name, 16).getpixel((8, 8)) == pytest.approx((204, 51, 0), abs=3)


def test_transparency_is_white_and_16_bits_are_rescaled():
    Image.new("RGBA", (8, 8), (0, 0, 0, 0)).save("clear.png")
    Image.fromarray(np.array([[0, 257 * 100, 65535]], np.uint16)).save("deep.png")
    assert open_image("clear.png", 8).getpixel((0, 0)) == (255, 255, 255)
    assert np.array(open_image("deep.png", 8)).tolist() == [[0, 100, 255]]


@pytest.mark.parametrize("encoder", ["none", "auto"])
def test_unreadable_images_are_all_named_or_skipped(cli, encoder):
    save_pictures("d/train")
    save_pictures("d/test", 1)
    bad = {
        "train/red/cut.jpg": Path("d/train/red/000.jpg").read_bytes()[:900],
        "train/red/empty.png": b"",
        "train/blue/phone.heic": b"\0\0\0\x18ftypheic" + bytes(64),
        "test/blue/page.jpg": b"<html>Not found</html>",
    }
    for name, content in bad.items():
        write(f"d/{name}", content)
    message = cli.error("train d --encoder", encoder)
    assert all(name in message for name in bad)
    assert not Path("runs").exists()
    result = cli.json("train d --skip-bad --epochs 2 --encoder", encoder)
    assert (result["rows"], result["skipped"], set(result["skipped_ids"])) == (12, 4, set(bad))


def test_files_of_one_name_both_survive_a_change_of_class(cli):
    save_pictures("d")
    cli.json("corrupt d --rate 0.5 --out noisy")
    assert sorted(files_in("noisy").values()) == sorted(files_in("d").values())


def test_classes_are_matched_by_name_across_splits(cli):
    save_pictures("d/train", 12, ["1", "10", "2"])
    Path("d/test/2").mkdir(parents=True)
    picture("green").save("d/test/2/a.png")
    result = cli.json("train d --encoder none --epochs 15")
    assert (result["classes"], result["test_accuracy"]) == (["1", "2", "10"], 1)


def test_a_table_may_list_image_paths(cli):
    save_pictures("set/img", 4)
    paths = sorted(files_in("set"))
    write_rows("set/list.csv", {"file": paths, "label": [path.split("/")[1] for path in paths]})
    assert "colour pixels" in cli.json("train set/list.csv --encoder none --epochs 2")["features"]
    Path("set", paths[0]).unlink()
    assert paths[0] in cli.error("train set/list.csv --encoder none")


@pytest.mark.parametrize("change", [lambda x: x / 255, lambda x: x.astype(int), lambda x: x.transpose(0, 3, 1, 2)])
def test_image_arrays_read_alike_in_any_layout(change):
    x = np.stack([picture(colour) for colour in ("red", "blue")])
    np.savez("d.npz", x=change(x), y=[0, 1])
    assert (read("d.npz").columns[0].values == x).all()
