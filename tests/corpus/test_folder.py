import json

import pytest

from benchmarks.standin import write_sparse_wav
from steps_py.core.errors import UserError
from steps_py.corpus import cuts
from steps_py.corpus.manifests import write_manifests
from steps_py.corpus.read import read_corpus
from steps_py.scoring.normalisers import training_text

STM = """;; a comment
talk 1 ann 0.5 2.03 <o,f0,female> Hello, there.
talk 1 inter_segment_gap 2.03 3 <o,,unknown>
talk 1 bob 1.5 4 <unk> too
talk 1 bob 5 6
"""
ENTRIES = [("ann", (0.5, 2.03), "hello there"), ("bob", (1.5, 4), "<unk> too"), ("bob", (5, 6), "")]


def untidy(text):
    return ("\ufeff" + text.replace("\n", " \r\n\r\n").replace(" 1 ", "\t1\t")).encode()


def folder(root, files, stm=STM):
    for name, channels in files.items():
        write_sparse_wav(root / name, 10, channels)
    (root / "ref.stm").write_text(stm)
    return root


def segments(path):
    return [(e.speaker, e.time, training_text(e.words)) for e in read_corpus(path).sets["dev"][0].transcript]


def test_stm_and_seglst_give_the_same_entries(tmp_path):
    assert segments(folder(tmp_path, {"talk.wav": 4})) == ENTRIES
    (tmp_path / "ref.stm").write_bytes(untidy(STM))
    assert segments(tmp_path) == ENTRIES
    rows = [
        {
            "session_id": "talk.wav",
            "speaker": speaker,
            "start_time": start,
            "end_time": str(end),
            "words": text,
        }
        for speaker, (start, end), text in reversed(ENTRIES)
    ]
    (tmp_path / "ref.seglst.json").write_text(json.dumps(rows))
    assert segments(tmp_path / "ref.seglst.json") == ENTRIES
    with pytest.raises(UserError, match="both transcribe 'talk'"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "pattern",
    ["talk.CH{}.wav", "talk_ch{}.WAV", "talk-{}.wav", "talk/mic{}.wav", "audio/talk/talk.Array1-{}.wav"],
)
def test_a_file_for_each_channel_is_ordered_by_number(tmp_path, pattern):
    names = [pattern.format(n) for n in range(1, 12)]
    (session,) = read_corpus(folder(tmp_path, dict.fromkeys(names, 1))).sets["dev"]
    assert {name: audio.paths for name, audio in session.arrays.items()} == {
        "U01": tuple(tmp_path / name for name in names)
    }


def test_arrays_worn_microphones_and_other_recordings_are_told_apart(tmp_path):
    files = {"talk_U02.wav": 4, "talk_U05.wav": 6, "talk_ann.wav": 1, "talk_bob.wav": 1}
    files |= {"talk_2.wav": 2, "talks.wav": 1}
    corpus = read_corpus(folder(tmp_path, files, STM + "talk_2 1 ann 0 1 again\n"))
    talk, second = corpus.sets["dev"]
    assert {name: audio.channels for name, audio in talk.arrays.items()} == {"U02": 4, "U05": 6}
    assert (list(talk.worn), second.arrays["U01"].channels) == (["ann", "bob"], 2)
    utterance = cuts.reference_cuts(talk)[0].recorded(3)
    assert (utterance.id, utterance.channel) == ("ann_talk_U02_NOLOCATION.CH4-0000050-0000203", 3)
    assert any("talks.wav" in note for note in corpus.notes)


def test_a_transcribed_recording_without_audio_is_refused(tmp_path):
    (session,) = read_corpus(folder(tmp_path, {"other.wav": 2})).sets["dev"]
    with pytest.raises(UserError, match=r"missing: .*talk\.wav"):
        cuts.reference_cuts(session)


@pytest.mark.parametrize("line", ["talk 1 ann 1,5 2 hi", "talk ann 1.5 2 hi", "talk ann"])
def test_a_bad_stm_line_is_refused_by_number(tmp_path, line):
    with pytest.raises(UserError, match=r"ref\.stm, line 6: "):
        read_corpus(folder(tmp_path, {"talk.wav": 2}, STM + line))


@pytest.mark.parametrize(
    "line", ["talk 1 Speaker 1 1.4 1.9 here", "talk 1 Speaker 2 1.4 1.9 here", "talk 1 Mary Ann 1.4 1.9 here"]
)
def test_a_space_in_a_speakers_name_is_refused(tmp_path, line):
    with pytest.raises(UserError, match=r"ref\.stm, line 6: .*space"):
        read_corpus(folder(tmp_path, {"talk.wav": 2}, STM + line))


def test_an_utterance_may_start_with_a_number(tmp_path):
    assert segments(folder(tmp_path, {"talk.wav": 2}, STM + "talk 1 ann 7 9 12 came"))[-1][2] == "12 came"


def test_seglst_words_may_be_a_list(tmp_path):
    write_sparse_wav(tmp_path / "talk.wav", 10)
    row = {"session_id": "talk", "speaker": "a", "start_time": 1, "end_time": 2, "words": ["Hi", "there"]}
    (tmp_path / "ref.json").write_text(json.dumps([row]))
    assert segments(tmp_path) == [("a", (1, 2), "hi there")]


def test_files_that_are_no_part_of_an_array_are_left_out_and_named(tmp_path):
    array = [f"talk.Array1-0{n}.wav" for n in range(1, 5)]
    others = ["talk.Headset-0.wav", "talk.Headset-1.wav", "talk.wav", "talk_enhanced.wav"]
    corpus = read_corpus(folder(tmp_path, dict.fromkeys(array + others, 1)))
    assert [[p.name for p in audio.paths] for audio in corpus.sets["dev"][0].arrays.values()] == [array]
    assert all(any(name in note for note in corpus.notes) for name in others)


def test_an_untranscribed_recording_is_not_taken_for_another_ones_array(tmp_path):
    files = {"talk.wav": 4, "talk_1.wav": 4, "talk_2.wav": 4}
    corpus = read_corpus(folder(tmp_path, files, STM + "talk_1 1 ann 0 1 again\n"))
    assert [len(session.arrays) for session in corpus.sets["dev"]] == [1, 1]


def test_folders_named_after_sets_are_those_sets(tmp_path):
    for name in ("train", "dev", "test"):
        folder(tmp_path / name, {f"{name}talk.wav": 2}, STM.replace("talk", f"{name}talk"))
    names = {name: sessions[0].name for name, sessions in read_corpus(tmp_path).sets.items()}
    assert names == {"train": "traintalk", "dev": "devtalk", "eval": "testtalk"}
    assert list(read_corpus(tmp_path / "test").sets) == ["dev"]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    write_sparse_wav(tmp_path / "disk/talk.wav", 10, 2)
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/audio").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/back").symlink_to(tmp_path / "corpus")
    assert segments(folder(tmp_path / "corpus", {})) == ENTRIES


def test_transcripts_in_two_forms_are_refused(tmp_path):
    write_manifests(read_corpus(folder(tmp_path, {"talk.wav": 2})), tmp_path / "manifests")
    with pytest.raises(UserError, match="holds transcripts in two forms"):
        read_corpus(tmp_path)
    assert segments(tmp_path / "ref.stm") == ENTRIES
