"""The thumbnails that report.html shows for image features."""

import base64
import io
import struct
import zlib

from PIL import Image

from shardwise.config import Limits
from shardwise.profiles.profile import Profile
from shardwise.report.html import thumbnails
from tests.support.pictures import picture
from tests.support.records import example, write_shards
from tests.support.running import profiles


def galleries(folder, after_profiling=lambda: None):
    whole = Profile.merge([shard.profile for shard in profiles(folder)], 100)
    after_profiling()
    return thumbnails.galleries(whole, thumbnails.image_features(whole), f"{folder}/", Limits())


def decoded(thumbnail):
    return Image.open(io.BytesIO(base64.b64decode(thumbnail.uri.partition(",")[2])))


def test_thumbnails_of_every_format(tmp_path):
    images = [picture(format) for format in ("JPEG", "PNG", "GIF", "WEBP", "BMP")] + [picture(mode="I;16", colour=900)]
    write_shards(tmp_path, [example(lists={"frames": [b"", image, image]}) for image in images], compression="gzip")
    (gallery,) = galleries(tmp_path)
    assert [(each.record, decoded(each).size) for each in gallery.thumbnails] == [(n, (160, 80)) for n in range(6)]
    assert all(decoded(each).getpixel((9, 9))[0] > 240 for each in gallery.thumbnails)


def test_damaged_and_huge_images_are_passed_over(tmp_path):
    sound = picture()
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + sound[24:29]
    huge = sound[:12] + header + struct.pack(">I", zlib.crc32(header)) + sound[33:]
    write_shards(tmp_path, [example(image=value) for value in (huge, sound[:60], b"text", 7, sound)])
    assert [each.record for each in galleries(tmp_path)[0].thumbnails] == [4]


def test_a_shard_that_has_gone_gives_no_thumbnails(tmp_path):
    write_shards(tmp_path, [example(image=picture())], [example(image=picture())])
    (gallery,) = galleries(tmp_path, (tmp_path / "part-0").unlink)
    assert [each.shard for each in gallery.thumbnails] == ["part-1"]
