import lhotse
import pytest

from benchmarks.standin import write_sparse_wav
from steps_py.corpus import select
from steps_py.corpus.manifests import write_manifests
from steps_py.corpus.read import read_corpus
from steps_py.errors import UserError


@pytest.fixture
def corpus(chime, row):
    start, end = {"original": 1, "U01": 1.25, "U02": 1.5}, {"original": 3, "U01": 3.25, "U02": 3.5}
    chime([row(start, end), row(2, 4, "P06", "Pâté?", ref="U01")])
    return read_corpus(chime([row(location=None)], "train", "S03", worn=["P05"]))


def test_lhotse_validates_and_loads_our_manifests(chime, row, tmp_path):
    corpus = read_corpus(chime([row(1, 2.03), row(9, 10.2, "P06"), row(11, 12)]))
    paths = write_manifests(corpus, tmp_path / "out")
    manifests = [lhotse.load_manifest(path) for path in paths]
    assert [len(manifest) for manifest in manifests] == [2, 4, 2, 2]
    for recordings, supervisions, channels in ((*manifests[:2], 4), (*manifests[2:], 2)):
        lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
        cuts = lhotse.CutSet.from_manifests(recordings, supervisions)
        cut = next(iter(cuts.trim_to_supervisions(keep_overlapping=False)))
        assert (cut.load_audio().shape, cut.supervisions[0].text) == ((channels, 16480), "pass the salt")


def test_our_manifests_read_back_as_the_same_corpus(corpus, tmp_path):
    write_manifests(corpus, tmp_path / "out")
    assert read_corpus(tmp_path / "out").sets == corpus.sets


def save(folder, name, files, supervisions, recording="ES2002a"):
    """A pair of manifests, written by lhotse as its recipes do: a mono file for each channel."""
    for file in files:
        write_sparse_wav(folder / "audio" / file, 10)
    sources = [lhotse.AudioSource("file", [n], str(folder / "audio" / file)) for n, file in enumerate(files)]
    recordings = lhotse.RecordingSet.from_recordings(
        [lhotse.Recording(recording, sources, 16000, 160000, 10)]
    )
    segments = [
        lhotse.SupervisionSegment(f"s{n}", recording, 1.1 + n, 2.2, channel, "HELLO THERE", speaker=speaker)
        for n, (speaker, channel) in enumerate(supervisions)
    ]
    recordings.to_file(folder / name.format("recordings"))
    lhotse.SupervisionSet.from_segments(segments).to_file(folder / name.format("supervisions"))


@pytest.mark.parametrize("suffix", ["jsonl.gz", "jsonl", "json"])
def test_amis_manifests_give_an_array_and_headsets(tmp_path, suffix):
    array, headsets = [f"ES2002a.Array1-0{n}.wav" for n in range(1, 9)], ["H-0.wav", "H-1.wav"]
    everyone = [("MEE006", list(range(8))), ("FEE005", list(range(8)))]
    save(tmp_path, f"ami-mdm_{{}}_test.{suffix}", array, everyone)
    save(tmp_path, f"ami-sdm_{{}}_test.{suffix}", array[:1], [("MEE006", 0), ("FEE005", 0)])
    save(tmp_path, f"ami-ihm_{{}}_test.{suffix}", headsets, [("MEE006", 1), ("FEE005", 0)])
    corpus = read_corpus(tmp_path)
    (party,) = corpus.sets["eval"]
    assert [path.name for path in party.arrays["U01"].paths] == array
    assert [(e.text, e.time) for e in party.entries] == [
        ("hello there", (1.1, 3.3)),
        ("hello there", (2.1, 4.3)),
    ]
    assert [s.audio.paths[0].name for s in select.worn_segments(party, test=True)] == ["H-1.wav", "H-0.wav"]
    assert any("ami-sdm" in note for note in corpus.notes)
    (alone,) = read_corpus(tmp_path / f"ami-sdm_recordings_test.{suffix}").sets["eval"]
    assert alone.arrays["U01"].channels == 1


def test_dipcos_35_channels_are_five_arrays(tmp_path):
    files = [f"S02_U0{array}.CH{n}.wav" for array in range(1, 6) for n in range(1, 8)]
    save(tmp_path, "dipco-mdm_{}_dev.jsonl.gz", files, [("P5", list(range(35))), ("P6", [14, 15])], "S02")
    (party,) = read_corpus(tmp_path).sets["dev"]
    assert {name: audio.channels for name, audio in party.arrays.items()} == {
        f"U0{n}": 7 for n in range(1, 6)
    }
    assert [segment.device for segment in select.reference_segments(party)] == ["U01", "U03"]


def test_faults_are_refused_by_name(tmp_path):
    save(tmp_path, "{}.jsonl", ["left.wav", "right.wav"], [("A", [0, 1])])
    assert read_corpus(tmp_path).sets["dev"][0].arrays["U01"].channels == 2
    (tmp_path / "audio/right.wav").unlink()
    with pytest.raises(UserError, match=r"missing: .*right\.wav"):
        select.reference_segments(read_corpus(tmp_path).sets["dev"][0])
    recordings = tmp_path / "recordings.jsonl"
    text = recordings.read_text()
    for changed, message in [
        (text.replace('"file"', '"command"'), "not plain files"),
        (text.replace("ES2002a", "other"), "'ES2002a' is not in recordings.jsonl"),
        (text[:30], "recordings.jsonl: not readable"),
    ]:
        recordings.write_text(changed)
        with pytest.raises(UserError, match=message):
            read_corpus(tmp_path)
    recordings.unlink()
    with pytest.raises(UserError, match=r"recordings\.jsonl: no such file"):
        read_corpus(tmp_path)
