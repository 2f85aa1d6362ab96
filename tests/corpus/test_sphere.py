import os
import shutil

import numpy as np
import pytest
import soundfile

from steps_py.core.audio import Span
from steps_py.core.errors import UserError
from steps_py.corpus.read import read_corpus

SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (4, 256 * 64)).astype(np.int16)
NAMES = ["chan6", "chan7", "chanE", "chanF"]


def shortened(samples):
    """A SPHERE file in the Shorten format (Robinson 1994), with every block stored without prediction."""

    def rice(value, bits):
        return "0" * (value >> bits) + "1" + format(value % 2**bits + 2**bits, "b")[1:]

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    # 16-bit little-endian, one channel, blocks of 256, and no LPC, running mean or skipped bytes.
    bits = "".join(map(number, [5, 1, 256, 0, 0, 0]))
    for block in samples.reshape(-1, 256).tolist():
        bits += rice(0, 2) + rice(12, 3) + "".join(rice(2 * s if s >= 0 else -2 * s - 1, 13) for s in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    fields = (
        f"channel_count -i 1\nsample_count -i {len(samples)}\nsample_rate -i 16000\nsample_n_bytes -i 2\n"
    )
    fields += "sample_byte_format -s2 01\nsample_coding -s26 pcm,embedded-shorten-v2.00\n"
    header = f"NIST_1A\n   1024\n{fields}end_head\n".encode().ljust(1024)
    return header + b"ajkg\x02" + int(bits, 2).to_bytes(len(bits) // 8, "big")


@pytest.fixture
def meeting(tmp_path):
    (tmp_path / "Bmr021").mkdir()
    (tmp_path / "ref.stm").write_text("Bmr021 1 me011 0.1 0.9 right")
    return [tmp_path / "Bmr021" / f"{name}.sph" for name in NAMES]


def heard(root):
    (audio,) = read_corpus(root).sets["dev"][0].arrays.values()
    return audio.read(Span(0, audio.length)) * 2**15


def test_plain_sphere_files(meeting, tmp_path):
    for path, samples in zip(meeting, SAMPLES, strict=True):
        soundfile.write(path, samples, 16000, format="NIST")
    np.testing.assert_array_equal(heard(tmp_path), SAMPLES)


def test_sphere_files_compressed_with_shorten(meeting, tmp_path):
    if not shutil.which("ffmpeg"):
        (pytest.fail if os.environ.get("CHIME5_REQUIRE_FFMPEG") else pytest.skip)("needs ffmpeg")
    for path, samples in zip(meeting, SAMPLES, strict=True):
        path.write_bytes(shortened(samples))
    np.testing.assert_array_equal(heard(tmp_path), SAMPLES)
    meeting[0].write_bytes(shortened(SAMPLES[0])[:15000])
    with pytest.raises(UserError, match=r"chan6\.sph: "):
        heard(tmp_path)
