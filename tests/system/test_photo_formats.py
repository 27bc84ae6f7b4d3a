"""The odd corners of the file formats, against Pillow wherever it reads them."""

import io
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray
from PIL import Image, ImageCms

from harness.image_models import answering, install
from harness.pictures import differences, noise, png_of, send_photo
from harness.process import Server, serving
from harness.protocol import Reply, Request

PHOTO = noise(13, 7)
Tags = dict[int, list[int]]


@pytest.fixture(scope="module")
def keeper(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """Its cut-out is the whole photo."""
    folder = tmp_path_factory.mktemp("models") / "all"
    with serving(install(folder, answering({"mask": np.ones((1, 1, 8, 8), "f4")}))) as server:
        yield server


def send(server: Server, file: bytes) -> Reply:
    return send_photo(server, "all", "cutout", Request(file))


def check(server: Server, file: bytes, wanted: Image.Image | None = None, within: int = 0) -> None:
    pixels = np.array((wanted or Image.open(io.BytesIO(file))).convert("RGBA"))
    pixels[pixels[..., 3] == 0] = 0
    assert differences(png_of(send(server, file), "RGBA"), pixels).max() <= within


def saved(picture: Image.Image, file_format: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, file_format, **options)
    return file.getvalue()


def bmp(
    bits: int,
    data: bytes | None = None,
    *,
    header: int = 40,
    compression: int = 0,
    masks: tuple[int, ...] = (),
    colours: int = 0,
    gap: int = 0,
    height: int = 7,
) -> bytes:
    """13 pixels wide, and of noise unless `data` is given."""
    random = np.random.default_rng(bits)
    if header == 12:
        info = struct.pack("<I4H", header, 13, height, 1, bits)
    else:
        info = struct.pack("<Iii2HI12xI4x", header, 13, height, 1, bits, compression, colours)
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    count = colours or (1 << bits if bits <= 8 else 0)
    info += random.bytes(count * (3 if header == 12 else 4) + gap)
    data = data or random.bytes((13 * bits + 31) // 32 * 4 * abs(height))
    return b"BM" + struct.pack("<I4xI", 14 + len(info + data), 14 + len(info)) + info + data


BGRA = (0xFF0000, 0xFF00, 0xFF, 0xFF000000)
BMPS = {
    **{f"{bits} bits": bmp(bits) for bits in (1, 4, 8, 16, 24, 32)},
    **{f"{bits} bits after a gap": bmp(bits, gap=2001) for bits in (1, 8, 16, 24, 32)},
    **{f"{bits} bits for OS/2": bmp(bits, header=12) for bits in (1, 4, 8, 24)},
    **{f"a header of {size}": bmp(24, header=size, gap=6) for size in (52, 56, 64, 108, 124)},
    **{f"alpha in {n}": bmp(32, header=n, compression=3, masks=BGRA) for n in (56, 108, 124)},
    "a needless palette": bmp(24, colours=256),
    "a short palette": bmp(8, bytes(range(16)) * 7, colours=16),
    "top down": bmp(24, height=-7),
    "565": bmp(16, compression=3, masks=(0xF800, 0x7E0, 0x1F), gap=4),
    "runs of 8": bmp(8, b"\5\7\0\3abc\0\5\xf0\0\0" * 7 + b"\0\1", compression=1),
    "runs of 4": bmp(4, b"\5\x7a\0\6abc\0\2\xf1\0\0" * 7 + b"\0\1", compression=2),
    "short runs": bmp(8, b"\5\7\0\0" * 7 + b"\0\1", compression=1),
}


@pytest.mark.parametrize("kind", BMPS)
def test_bmp(keeper: Server, kind: str) -> None:
    check(keeper, BMPS[kind])
    send(keeper, BMPS[kind][:-9]).error(400, "truncated")


def test_bmp_runs_skip_pixels_and_stay_inside_the_picture(keeper: Server) -> None:
    runs = bmp(8, b"\0\2\3\1\xff\7\0\2\xff\xff", compression=1, height=2)
    check(keeper, runs, Image.open(io.BytesIO(bmp(8, bytes(19) + b"\7" * 13, height=2))))


def gif(
    indices: NDArray[Any], screen: tuple[int, int], at: tuple[int, int], before: bytes
) -> bytes:
    """Every pixel is a code of its own, and the table is never cleared once it is full."""
    codes = [256, *indices.ravel().tolist(), 257]
    bits = "".join(
        f"{code:0{min((256 + n).bit_length(), 12)}b}"[::-1] for n, code in enumerate(codes)
    )
    data = int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")
    blocks = [data[start : start + 255] for start in range(0, len(data), 255)]
    head = b"GIF89a" + struct.pack("<2H3B", *screen, 0xF7, 9, 0) + noise(16, 16).tobytes()
    frame = b"," + struct.pack("<4H2B", *at, *indices.shape[::-1], 0, 8)
    return head + before + frame + b"".join(bytes([len(b)]) + b for b in blocks) + b"\0;"


@pytest.mark.parametrize(
    "before", [b"", b"!\xf9\4\1\0\0\5\0", b"!\xfe\2hi\0\0"], ids=["opaque", "transparent", "padded"]
)
@pytest.mark.parametrize(
    ("screen", "at"), [((120, 90), (0, 0)), ((150, 99), (11, 4)), ((9, 9), (2, 0))], ids=str
)
def test_gif(keeper: Server, screen: tuple[int, int], at: tuple[int, int], before: bytes) -> None:
    check(keeper, gif(np.asarray(noise(120, 90))[..., 0], screen, at, before))


@pytest.mark.parametrize("height", [1, 16, 21])
def test_interlaced_gif(keeper: Server, height: int) -> None:
    check(keeper, saved(noise(17, height), "GIF", interlace=True))


def cut_before(file: bytes, marker: bytes, count: int) -> bytes:
    at = file.rindex(marker)
    return file[: at - count] + file[at:]


@pytest.mark.parametrize(
    ("options", "marker"),
    [
        ({}, b"\xff\xd9"),
        ({"subsampling": 0}, b"\xff\xd9"),
        ({"progressive": True}, b"\xff\xd9"),
        ({"restart_marker_blocks": 4}, b"\xff\xd1"),
    ],
    ids=str,
)
def test_a_jpeg_may_lack_a_few_bytes(
    keeper: Server, options: dict[str, Any], marker: bytes
) -> None:
    file = saved(noise(96, 64), "JPEG", **options)
    check(keeper, cut_before(file, marker, 7), within=2)
    send(keeper, file[: len(file) // 2] + b"\xff\xd9").error(400, "JPEG")


def tiff(*directories: Tags, data: bytes = PHOTO.tobytes(), order: str = "<") -> bytes:
    """Each directory tells how it differs from PHOTO's. One with tag 330 has the next below it."""
    file = struct.pack(f"{order}2sHI", b"II" if order == "<" else b"MM", 42, 8 + len(data)) + data
    for n, changes in enumerate(directories, 1):
        usual = {256: [13], 257: [7], 258: [8], 262: [2], 273: [8], 277: [3], 279: [len(data)]}
        tags = usual | changes
        end = len(file) + 6 + 12 * len(tags)
        file += struct.pack(f"{order}H", len(tags))
        for tag, values in sorted(tags.items()):
            file += struct.pack(f"{order}2H2I", tag, 4, 1, *(values or [end]))
        file += struct.pack(f"{order}I", 0 if 330 in tags or n == len(directories) else end)
    return file


def test_a_tiffs_fourth_sample_is_alpha_unless_it_is_said_not_to_be(keeper: Server) -> None:
    picture = PHOTO.copy()
    picture.putalpha(noise(13, 7, 1).convert("L"))
    check(keeper, tiff({277: [4]}, data=picture.tobytes()), picture)
    check(
        keeper,
        tiff({277: [2], 262: [1]}, data=picture.convert("LA").tobytes()),
        picture.convert("LA"),
    )
    check(keeper, tiff({277: [4], 338: [0]}, data=picture.tobytes()), PHOTO)


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGBA", "RGBX", "CMYK"])
def test_tiff_modes(keeper: Server, mode: str, compression: str | None) -> None:
    picture = PHOTO.convert("P").convert(mode) if mode == "PA" else PHOTO.convert(mode)
    if "A" in mode:
        picture.putalpha(noise(13, 7, 1).convert("L"))
    check(keeper, saved(picture, "TIFF", compression=compression), within=1)


def test_a_tiffs_floats_run_from_0_to_1_and_its_integers_have_no_sign(keeper: Server) -> None:
    grey = np.asarray(PHOTO.convert("L"), "f4")
    with_highlights = np.where(grey > 200, 9, grey / 255).astype("f4")
    wanted = Image.fromarray(np.where(grey > 200, 255, grey).astype("u1"))
    signed = tiff(
        {258: [16], 262: [1], 277: [1], 339: [2]}, data=(grey - 99).astype("i2").tobytes()
    )

    check(keeper, saved(Image.fromarray(with_highlights), "TIFF"), wanted)
    send(keeper, saved(Image.fromarray(grey), "TIFF")).error(415, "0 to 1")
    send(keeper, signed).error(415, "kind of pixel")


@pytest.mark.parametrize(("photometric", "bits"), [(8, 8), (8, 16), (9, 8)])
def test_lab_tiff(keeper: Server, photometric: int, bits: int) -> None:
    lab = np.asarray(PHOTO, int) // [2, 4, 4] + [90, -32, -32]
    lab[0, :3] = [[0, 0, 0], [128, 0, 0], [255, 0, 0]]
    wanted = ImageCms.profileToProfile(
        Image.frombytes("LAB", PHOTO.size, lab.astype("u1").tobytes()),
        ImageCms.createProfile("LAB"),
        ImageCms.createProfile("sRGB"),
        outputMode="RGB",
        flags=ImageCms.Flags.NOOPTIMIZE,
    )
    stored = (
        lab * [257, 256, 256] if bits == 16 else lab + np.array([0, 128, 128]) * (photometric == 9)
    )
    data = stored.astype(f"u{bits // 8}").tobytes()
    check(keeper, tiff({262: [photometric], 258: [bits]}, data=data), wanted, within=1)


THUMBNAIL: Tags = {254: [1], 256: [4], 257: [2]}
RAW_FILES = {
    "DNG": tiff({50706: [1]}),
    "NEF": tiff(THUMBNAIL | {330: []}, {259: [34713], 262: [32803]}, order=">"),
    "ARW": tiff({330: []}, {259: [32767]}),
    "PEF": tiff({259: [65535]}),
    "3FR": tiff(THUMBNAIL, {262: [32803]}),
    "unmarked, below": tiff(THUMBNAIL | {330: []}, {}),
    "unmarked, elsewhere": tiff(THUMBNAIL | {271: [1]}),
    "CR2": tiff({}, data=b"CR\2\0" + PHOTO.tobytes()),
    "IIQ": tiff({}, data=b"IIIICwaR" + PHOTO.tobytes()),
    "CR3": b"\0\0\0\x18ftypcrx \0\0\0\1crx isom",
    "CRW": b"II\x1a\0\0\0HEAPCCDR",
    "RAF": b"FUJIFILMCCD-RAW 0201",
    "ORF": b"IIRO\x08\0\0\0",
    "RW2": b"IIU\0\x18\0\0\0",
    "X3F": b"FOVb\0\0\4\0",
    "MRW": b"\0MRM\0\1\0\0",
}


@pytest.mark.parametrize("kind", RAW_FILES)
def test_a_camera_raw_file_is_refused_by_name(keeper: Server, kind: str) -> None:
    send(keeper, RAW_FILES[kind]).error(415, "camera raw")


@pytest.mark.parametrize(
    "directories",
    [[THUMBNAIL, {}], [{}, THUMBNAIL], [{330: [], 271: [1]}, THUMBNAIL], [{254: [1]}]],
    ids=["first", "last", "below", "alone"],
)
def test_a_tiffs_preview_is_passed_over(keeper: Server, directories: list[Tags]) -> None:
    check(keeper, tiff(*directories), PHOTO)


def exif_with(tags: dict[int, float]) -> Image.Exif:
    exif = Image.Exif()
    exif.update(tags)
    return exif


@pytest.mark.parametrize(
    ("file_format", "options", "wanted"),
    [
        *((name, {"dpi": (300, 150)}, (300, 150)) for name in ["JPEG", "PNG", "TIFF", "BMP"]),
        *(
            (name, {"exif": exif_with({282: 300, 283: 150, 274: 6})}, (150, 300))
            for name in ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"]
        ),
        ("JPEG", {"exif": exif_with({282: 100, 283: 50, 296: 3})}, (254, 127)),
        ("TIFF", {"dpi": (300, 150), "big_tiff": True}, (300, 150)),
        ("TIFF", {"resolution": 2, "resolution_unit": 1}, None),
        ("GIF", {}, None),
    ],
)
def test_the_dpi_is_the_upright_photos(
    keeper: Server, file_format: str, options: dict[str, Any], wanted: tuple[int, int] | None
) -> None:
    cutout = png_of(send(keeper, saved(noise(96, 64), file_format, **options)), "RGBA")
    assert cutout.info.get("dpi") == (wanted and pytest.approx(wanted, abs=0.02))
