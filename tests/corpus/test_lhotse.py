import sys

import lhotse
import pytest

from benchmarks.standin import write_sparse_wav
from steps_py.core.errors import UserError
from steps_py.corpus.cuts import reference_cuts, worn_cuts
from steps_py.corpus.imports import Imports
from steps_py.corpus.manifests import write_manifests
from steps_py.corpus.read import keep_channels, read_corpus
from steps_py.scoring.normalisers import training_text


@pytest.fixture
def corpus(chime, row):
    start, end = {"original": 1, "U01": 1.25, "U02": 1.5}, {"original": 3, "U01": 3.25, "U02": 3.5}
    chime([row(start, end), row(2, 4, "P06", "Pâté?", ref="U01")])
    return read_corpus(chime([row(location=None)], "train", "S03", worn=["P05"]))


def test_lhotse_validates_and_loads_our_manifests(chime, row, tmp_path):
    corpus = read_corpus(chime([row(1, 2.03), row(9, 10.2, "P06"), row(11, 12)]))
    write_manifests(corpus, tmp_path / "out")
    names = [f"{role}_{kind}" for role in ("mdm", "ihm") for kind in ("recordings", "supervisions", "cuts")]
    manifests = [lhotse.load_manifest(tmp_path / f"out/corpus-{name}_dev.jsonl.gz") for name in names]
    assert [len(manifest) for manifest in manifests] == [2, 4, 2, 2, 2, 2]
    for recordings, supervisions, cuts, channels in ((*manifests[:3], 4), (*manifests[3:], 2)):
        lhotse.validate_recordings_and_supervisions(recordings, supervisions, read_data=True)
        lhotse.validate(cuts)
        cut = next(iter(cuts.trim_to_supervisions(keep_overlapping=False)))
        assert (cut.load_audio().shape, cut.supervisions[0].text) == ((channels, 16480), "pass the salt")


def test_our_manifests_read_back_as_the_same_corpus(corpus, tmp_path):
    write_manifests(corpus, tmp_path / "out")
    assert read_corpus(tmp_path / "out").sets == corpus.sets
    for path in list((tmp_path / "out").iterdir()):
        if "cuts" not in path.name:
            path.unlink()
    from_cuts = read_corpus(tmp_path / "out").sets
    assert from_cuts == corpus.sets
    assert [segment.words for segment in from_cuts["dev"][0].transcript] == ["Pass the salt.", "Pâté?"]


def test_a_choice_of_channels_is_written_and_read_back(tmp_path):
    write_sparse_wav(tmp_path / "talk/talk.wav", 10, 6)
    (tmp_path / "talk/talk.stm").write_text("talk 1 ann 1.0 2.0 hello")
    corpus = read_corpus(tmp_path / "talk")
    keep_channels(corpus, [2, 5])
    write_manifests(corpus, tmp_path / "out")
    (cuts,) = tmp_path.glob("out/*cuts*")
    assert next(iter(lhotse.load_manifest(cuts))).load_audio().shape == (2, 160000)
    assert read_corpus(tmp_path / "out").sets["dev"][0].arrays == corpus.sets["dev"][0].arrays


def heard(folder, recording, files, supervisions, width=1, text="HELLO THERE"):
    """A recording with `width` channels in each file, and a supervision for each speaker and channel."""
    sources = []
    for n, file in enumerate(files):
        write_sparse_wav(folder / "audio" / file, 10, width)
        channels = list(range(n * width, (n + 1) * width))
        sources.append(lhotse.AudioSource("file", channels, str(folder / "audio" / file)))
    return lhotse.Recording(recording, sources, 16000, 160000, 10), [
        lhotse.SupervisionSegment(f"{recording}-{n}", recording, 1.1 + n, 2.2, channel, text, speaker=speaker)
        for n, (speaker, channel) in enumerate(supervisions)
    ]


def save_all(folder, name, *recordings):
    """A pair of manifests, written by lhotse as its recipes do."""
    lhotse.RecordingSet.from_recordings(r for r, _ in recordings).to_file(folder / name.format("recordings"))
    supervisions = lhotse.SupervisionSet.from_segments(s for _, own in recordings for s in own)
    supervisions.to_file(folder / name.format("supervisions"))


def save(folder, name, files, supervisions, recording="ES2002a", **options):
    save_all(folder, name, heard(folder, recording, files, supervisions, **options))


def files_of(devices):
    return {name: [path.name for path in audio.paths] for name, audio in devices.items()}


@pytest.mark.parametrize("suffix", ["jsonl.gz", "jsonl", "json"])
def test_amis_manifests_give_an_array_and_headsets(tmp_path, suffix):
    array, headsets = [f"ES2002a.Array1-0{n}.wav" for n in range(1, 9)], ["H-0.wav", "H-1.wav"]
    everyone = [("MEE006", list(range(8))), ("FEE005", list(range(8)))]
    save(tmp_path, f"ami-mdm_{{}}_test.{suffix}", array, everyone)
    save(tmp_path, f"ami-sdm_{{}}_test.{suffix}", array[:1], [("MEE006", 0), ("FEE005", 0)])
    save(tmp_path, f"ami-ihm_{{}}_test.{suffix}", headsets, [("MEE006", 1), ("FEE005", 0)])
    corpus = read_corpus(tmp_path)
    (session,) = corpus.sets["eval"]
    assert [path.name for path in session.arrays["U01"].paths] == array
    assert [(training_text(e.words), e.time) for e in session.transcript] == [
        ("hello there", (1.1, 3.3)),
        ("hello there", (2.1, 4.3)),
    ]
    assert [s.audio.paths[0].name for s in worn_cuts(session, test=True)] == ["H-1.wav", "H-0.wav"]
    assert any("ami-sdm" in note for note in corpus.notes)
    (alone,) = read_corpus(tmp_path / f"ami-sdm_recordings_test.{suffix}").sets["eval"]
    assert alone.arrays["U01"].channels == 1


def test_dipcos_35_channels_are_five_arrays(tmp_path):
    files = [f"S02_U0{array}.CH{n}.wav" for array in range(1, 6) for n in range(1, 8)]
    save(tmp_path, "dipco-mdm_{}_dev.jsonl.gz", files, [("P5", list(range(35))), ("P6", [14, 15])], "S02")
    (session,) = read_corpus(tmp_path).sets["dev"]
    assert {name: audio.channels for name, audio in session.arrays.items()} == {
        f"U0{n}": 7 for n in range(1, 6)
    }
    assert [segment.device for segment in reference_cuts(session)] == ["U01", "U03"]


def test_faults_are_refused_by_name(tmp_path):
    save(tmp_path, "{}.jsonl", ["left.wav", "right.wav"], [("A", [0, 1])])
    assert read_corpus(tmp_path).sets["dev"][0].arrays["U01"].channels == 2
    (tmp_path / "audio/right.wav").unlink()
    with pytest.raises(UserError, match=r"missing: .*right\.wav"):
        reference_cuts(read_corpus(tmp_path).sets["dev"][0])
    recordings = tmp_path / "recordings.jsonl"
    text = recordings.read_text()
    for changed, message in [
        (text.replace('"file"', '"url"'), "not plain files"),
        (text.replace('"file"', '"command"'), "is a command; add --run-pipes"),
        (text.replace("ES2002a", "other"), "'ES2002a' is not in recordings.jsonl"),
        (text[:30], "recordings.jsonl: not readable"),
    ]:
        recordings.write_text(changed)
        with pytest.raises(UserError, match=message):
            read_corpus(tmp_path)
    recordings.unlink()
    with pytest.raises(UserError, match=r"recordings\.jsonl: no such file"):
        read_corpus(tmp_path)


def test_blank_lines_and_a_byte_order_mark_change_nothing(tmp_path):
    save(tmp_path, "{}.jsonl", ["left.wav", "right.wav"], [("A", [0, 1])])
    clean, path = read_corpus(tmp_path).sets, tmp_path / "supervisions.jsonl"
    path.write_text(f"\ufeff{path.read_text()}\r\n\n")
    assert read_corpus(tmp_path).sets == clean


def test_chime6s_reference_arrays_come_from_the_ref_manifest_or_are_said_to_be_missing(tmp_path):
    files = [f"S02_U0{array}.CH{n}.wav" for array in (1, 2) for n in range(1, 5)]
    save(tmp_path, "chime6-mdm_{}_dev.jsonl.gz", files, [("P05", list(range(8)))], "S02")
    assert read_corpus(tmp_path).without_reference == {"dev": ["S02"]}
    save(tmp_path, "chime6-mdm-ref_{}_dev.jsonl.gz", files, [("P05", [4, 5, 6, 7])], "S02")
    (tmp_path / "chime6-mdm-ref_recordings_dev.jsonl.gz").unlink()
    for _ in ("beside the plain supervisions", "alone"):
        corpus = read_corpus(tmp_path)
        assert (corpus.sets["dev"][0].transcript[0].reference_array, corpus.without_reference) == ("U02", {})
        (tmp_path / "chime6-mdm_supervisions_dev.jsonl.gz").unlink(missing_ok=True)


def test_two_corpora_with_an_s02_each_are_kept_apart(tmp_path):
    for corpus, talker in (("chime6", "P05"), ("dipco", "P25")):
        array = [f"{corpus}/S02_U01.CH{n}.wav" for n in (1, 2)]
        save(tmp_path, f"{corpus}-mdm_{{}}_dev.jsonl.gz", array, [(talker, [0, 1])], "S02")
        worn = [f"{corpus}/S02_{talker}.wav"]  # as chime-utils names them
        save(tmp_path, f"{corpus}-ihm_{{}}_dev.jsonl.gz", worn, [(talker, [0, 1])], f"S02-{talker}", width=2)
    sessions = read_corpus(tmp_path).sets["dev"]
    assert [(p.name, p.arrays["U01"].paths[0].parent.name, list(p.worn)) for p in sessions] == [
        ("chime6-S02", "chime6", ["P05"]),
        ("dipco-S02", "dipco", ["P25"]),
    ]
    save(tmp_path, "dipco-mdm_{}_dev_again.jsonl.gz", ["other.wav"], [("P25", 0)], "S02")
    with pytest.raises(UserError, match="have different audio for 'S02'"):
        read_corpus(tmp_path)


def test_notsofars_devices_are_one_meeting_and_its_single_channels_are_not_pooled_in(tmp_path):
    def device(name, files):
        return heard(tmp_path, f"MTG_7_{name}", [f"{name}/{file}.wav" for file in files], [("Ann", 0)])

    name, seven = "notsofar1_{}_dev_set_240825.1_dev1_{{}}.jsonl.gz", [f"ch{n}" for n in range(7)]
    save_all(tmp_path, name.format("mdm"), device("mc_plaza_0", seven), device("mc_rockfall_1", seven))
    save_all(tmp_path, name.format("sdm"), device("sc_meetup_0", ["ch0"]))
    save_all(tmp_path, name.format("ihm"), device("close_talk_CT_21", ["CT_21"]))
    (session,) = read_corpus(tmp_path).sets["dev"]
    arrays = [(audio.paths[0].parent.name, audio.channels) for audio in session.arrays.values()]
    assert (session.name, len(session.transcript)) == ("MTG_7", 1)
    assert (arrays, files_of(session.worn)) == (
        [("mc_plaza_0", 7), ("mc_rockfall_1", 7)],
        {"Ann": ["CT_21.wav"]},
    )


def test_alimeetings_near_is_worn_and_its_eval_is_dev(tmp_path):
    for part, session in (("eval", "R1_M1"), ("test", "R2_M2")):
        far, near = f"alimeeting-far_{{}}_{part}.jsonl.gz", f"alimeeting-near_{{}}_{part}.jsonl.gz"
        save(tmp_path, far, [f"{session}_MS801.wav"], [("8013", list(range(8)))], session, width=8)
        save(tmp_path, near, [f"{session}_N_SPK8013.wav"], [("8013", 0)], f"{session}_N_SPK8013")
    found = {
        name: [(session.name, session.arrays["U01"].channels, list(session.worn)) for session in sessions]
        for name, sessions in read_corpus(tmp_path).sets.items()
    }
    assert found == {"dev": [("R1_M1", 8, ["8013"])], "eval": [("R2_M2", 8, ["8013"])]}


def test_icsis_table_microphones_are_one_array(tmp_path):
    files = ["chanE.wav", "chanF.wav", "chan6.wav", "chan7.wav"]
    save(tmp_path, "icsi-mdm_{}_dev.jsonl.gz", files, [("me011", [0, 1, 2, 3])], "Bmr021")
    assert files_of(read_corpus(tmp_path).sets["dev"][0].arrays) == {"U01": files}


def test_libricss_has_every_talker_in_one_file(tmp_path):
    talkers = [("121", 5), ("908", 2)]
    save(tmp_path, "libricss-ihm_{}_all.jsonl.gz", ["each_spk.wav"], talkers, "0L_session1", width=8)
    recording, supervisions = heard(tmp_path, "0L_session1", ["raw.wav"], [("121", 0), ("908", 0)], width=7)
    recording.channel_ids = [0]
    save_all(tmp_path, "libricss-sdm_{}_all.jsonl.gz", (recording, supervisions))
    (session,) = read_corpus(tmp_path).sets["dev"]
    assert session.arrays["U01"].channels == 1
    assert [segment.recorded().channel for segment in worn_cuts(session, test=True)] == [5, 2]


def test_supervisions_without_text_are_skipped_and_counted(tmp_path):
    recording, supervisions = heard(tmp_path, "talk", ["talk.wav"], [("A", 0), ("B", 0), ("A", 0)])
    supervisions[0].text = supervisions[2].text = None
    save_all(tmp_path, "{}.jsonl", (recording, supervisions))
    corpus = read_corpus(tmp_path)
    assert (len(corpus.sets["dev"][0].transcript), corpus.skipped) == (1, {"without text": 2})


def test_manifests_are_read_once_until_they_change(tmp_path, monkeypatch):
    root, imports = tmp_path / "corpus", Imports(tmp_path / "imported")
    save(root, "{}.jsonl", ["talk.wav"], [("A", 0)])
    first = read_corpus(root, imports=imports)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "lhotse", None)
        assert read_corpus(root, imports=imports) == first
    save(root, "{}.jsonl", ["talk.wav"], [("A", 0)], text="GOODBYE")
    assert read_corpus(root, imports=imports).sets["dev"][0].transcript[0].words == "GOODBYE"
