import kaldiio
import numpy as np
import pytest
import soundfile

from benchmarks.standin import write_sparse_wav
from steps_py.core.audio import Span
from steps_py.core.errors import UserError
from steps_py.corpus.imports import Imports
from steps_py.corpus.read import read_corpus
from steps_py.scoring.normalisers import training_text

SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (16000, 3)).astype(np.int16)


def data_dir(folder, **tables):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in tables.items():
        (folder / name.replace("_", ".")).write_text(text)
    return folder


def heard(session):
    audio = session.arrays["U01"]
    return audio.read(Span(0, audio.length)).T * 2**15


def test_a_recipes_data_folder_gives_its_sets(tmp_path):
    write_sparse_wav(tmp_path / "wav/a.wav", 10, 4)
    for name in ("train", "dev", "dev_hires", "test", "dev/split2/1", "local/train"):
        tables = {"segments": "u1 a 1.5 2\nu2 a 3 -1\nu3 a 4 5\n", "utt2spk": "u1 ann\nu2 bob\nu3 bob\n"}
        data_dir(tmp_path / "data" / name, wav_scp="a wav/a.wav\n", text=f"u1 in {name}\nu2\n", **tables)
    corpus = read_corpus(tmp_path / "data")
    assert {
        name: training_text(sessions[0].transcript[0].words) for name, sessions in corpus.sets.items()
    } == {
        "train": "in train",
        "dev": "in dev",
        "eval": "in test",
    }
    (session,) = corpus.sets["dev"]
    assert [(e.speaker, e.time) for e in session.transcript] == [("ann", (1.5, 2)), ("bob", (3, 10))]
    assert (session.arrays["U01"].channels, corpus.skipped) == (4, {"without text": 3})
    assert list(read_corpus(tmp_path / "data/dev_hires").sets) == ["dev"]
    (tmp_path / "data/dev").rename(tmp_path / "data/dev_worn")
    with pytest.raises(UserError, match="could both be the dev set"):
        read_corpus(tmp_path / "data")


def test_a_file_for_each_channel_on_one_line_or_as_recordings_of_their_own(tmp_path):
    paths = [tmp_path / f"{name}.wav" for name in "abc"]
    for path, channel in zip(paths, SAMPLES.T, strict=True):
        soundfile.write(path, channel, 16000)
    espnet = data_dir(tmp_path / "espnet", wav_scp=f"talk {' '.join(map(str, paths))}", text="talk hello")
    ids = ["talk.CH1", "talk.CH2", "talk.CH10"]
    scp = "".join(sorted(f"{name} {path}\n" for name, path in zip(ids, paths, strict=True)))
    kaldi = data_dir(tmp_path / "kaldi", wav_scp=scp, text="".join(f"{name} hello\n" for name in ids))
    for folder in (espnet, kaldi):
        (session,) = read_corpus(folder).sets["dev"]
        assert (session.name, [(training_text(e.words), e.time) for e in session.transcript]) == (
            "talk",
            [("hello", (0, 1))],
        )
        np.testing.assert_array_equal(heard(session), SAMPLES)
    (kaldi / "text").write_text("".join(f"{name} side {name}\n" for name in ids))
    assert len(read_corpus(kaldi).sets["dev"]) == 3


@pytest.mark.parametrize("writer", [None, "soundfile"])
def test_audio_in_an_archive(tmp_path, writer):
    audio = {"a": (16000, SAMPLES[::-1].copy()), "b": (16000, SAMPLES)}
    kaldiio.save_ark(str(tmp_path / "audio.ark"), audio, scp=str(tmp_path / "wav.scp"), write_function=writer)
    first, second = read_corpus(
        data_dir(tmp_path / "dev", wav_scp=(tmp_path / "wav.scp").read_text(), text="a one\nb two\n")
    ).sets["dev"]
    np.testing.assert_array_equal([heard(first)[::-1], heard(second)], [SAMPLES, SAMPLES])


def test_an_archive_of_anything_but_audio_is_not_opened(tmp_path):
    kaldiio.save_ark(
        str(tmp_path / "x.ark"), {"a": [1]}, scp=str(tmp_path / "wav.scp"), write_function="pickle"
    )
    with pytest.raises(UserError, match="no audio starts at that byte"):
        read_corpus(data_dir(tmp_path, text="a one\n"))


def test_commands_run_only_if_allowed_and_once_for_each_state_of_their_files(tmp_path):
    soundfile.write(tmp_path / "a.wav", SAMPLES, 16000)
    runs = tmp_path / "runs"
    folder = data_dir(tmp_path / "dev", wav_scp=f"a echo >>{runs}; cat {tmp_path}/a.wav |", text="a one")
    with pytest.raises(UserError, match="is a command; add --run-pipes"):
        read_corpus(folder)
    assert not runs.exists()
    imports = Imports(tmp_path / "imported", run_pipes=True)
    for _ in range(2):
        np.testing.assert_array_equal(heard(read_corpus(folder, imports=imports).sets["dev"][0]), SAMPLES)
    assert runs.read_text() == "\n"
    soundfile.write(tmp_path / "a.wav", SAMPLES[:8000], 16000)
    assert len(heard(read_corpus(folder, imports=imports).sets["dev"][0])) == 8000


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"segments": "u a 1\n"}, "expected UTTERANCE RECORDING START END"),
        ({"segments": "u b 1 2\n"}, "'b' of 'u' is not in wav.scp"),
        ({"segments": "u a 1,5 2\n"}, "utterance u: '1,5' is not a time"),
        ({"segments": "v a 1 2\n"}, "'u' has no audio"),
        ({"segments": "u a 1 2\n", "utt2spk": "v ann\n"}, "lacks the utterance 'u'"),
    ],
)
def test_tables_that_disagree_are_refused(tmp_path, tables, message):
    write_sparse_wav(tmp_path / "a.wav", 10)
    with pytest.raises(UserError, match=message):
        read_corpus(data_dir(tmp_path, wav_scp="a a.wav", text="u one", **tables))
