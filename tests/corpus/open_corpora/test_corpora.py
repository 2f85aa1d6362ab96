"""Each corpus, from small archives of its real layout to what stage 0 prints."""

import io
import json
import zipfile

import pytest
import soundfile
from click.testing import CliRunner
from lhotse.recipes.ami import PARTITIONS
from lhotse.recipes.notsofar1 import prepare_notsofar1

from steps_py.cli.main import group
from steps_py.core.errors import UserError
from steps_py.corpus.read import read_corpus
from steps_py.recipe import experiment
from tests.corpus.open_corpora.packing import packed


def wav(channels=1):
    soundfile.write(file := io.BytesIO(), [[0.0] * channels] * 24000, 8000, format="WAV")
    return file.getvalue()


def session_files(folder, session):
    arrays = {f"{folder}/{session}_U0{u}.CH{n}.wav": wav() for u in (1, 2) for n in range(1, 5)}
    return arrays | {f"{folder}/{session}_P05.wav": wav(2)}


def chime6():
    sessions, folder = {"train": "S04", "dev": "S02", "eval": "S21"}, "/www.openslr.org/resources/150"
    row = {"start_time": "0:00:01.00", "end_time": "0:00:02.00", "speaker": "P05", "ref": "U02"}
    text = json.dumps([row | {"words": "Pass the salt."}]).encode()
    texts = {
        f"transcriptions/transcriptions/{name}/{session}.json": text for name, session in sessions.items()
    }
    return {f"{folder}/CHiME6_transcriptions.tar.gz": packed(texts)} | {
        f"{folder}/CHiME6_{name}.tar.gz": packed(session_files(f"CHiME6_{name}/CHiME6/audio/{name}", session))
        for name, session in sessions.items()
    }


def dipco():
    start, end = (dict.fromkeys(["U01", "U02", "close-talk"], f"00:00:0{n}.00") for n in (1, 2))
    row = {"start_time": start, "end_time": end, "speaker_id": "P05", "ref": "close-talk"}
    files = session_files("Dipco/audio/dev", "S02")
    files["Dipco/transcriptions/dev/S02.json"] = json.dumps([row | {"words": "Pass the salt."}]).encode()
    return {"/zenodo.org/records/8122551/files/DipCo.tgz": packed(files)}


def ami():
    meetings, folder = PARTITIONS["full-corpus-asr"]["dev"], "/groups.inf.ed.ac.uk/ami"
    speaker = '<speaker nxt_agent="A" global_name="FEE041" channel="2"/>'
    times = [("Pass", 1, 1.3), ("the", 1.3, 1.5), ("salt", 1.5, 2), (".", 2, 2)]
    words = "".join(f'<w starttime="{start}" endtime="{end}">{word}</w>' for word, start, end in times)
    with zipfile.ZipFile(packing := io.BytesIO(), "w") as zipped:
        listed = "".join(f'<meeting observation="{meeting}">{speaker}</meeting>' for meeting in meetings)
        zipped.writestr("corpusResources/meetings.xml", f"<root>{listed}</root>")
        for meeting in meetings:
            segment = '<segment transcriber_start="0.9" transcriber_end="2.1"/>'
            zipped.writestr(f"segments/{meeting}.A.segments.xml", f"<root>{segment}</root>")
            zipped.writestr(f"words/{meeting}.A.words.xml", f"<root>{words}</root>")
    microphones = [*(f"Array1-0{n}" for n in range(1, 9)), *(f"Headset-{n}" for n in range(4))]
    audio = [f"{meeting}/audio/{meeting}.{name}.wav" for meeting in meetings for name in microphones]
    files = dict.fromkeys((f"{folder}/AMICorpusMirror/amicorpus/{name}" for name in audio), wav())
    return files | {f"{folder}/AMICorpusAnnotations/ami_public_manual_1.6.2.zip": packing.getvalue()}


def notsofar1():
    row = {
        "start_time": 1,
        "end_time": 2,
        "speaker_id": "Ann",
        "text": "<ST/> Pass the salt.",
        "word_timing": [],
    }
    files = {f"mc_{device}/ch{n}.wav": wav() for device in ("plaza_0", "rockfall_0") for n in range(7)}
    files |= {"sc_meetup_0/ch0.wav": wav(), "close_talk/CT_21.wav": wav()}
    files["gt_transcription.json"] = json.dumps([row]).encode()
    files["gt_meeting_metadata.json"] = json.dumps({"ParticipantAliasToCtDevice": {"Ann": "CT_21"}}).encode()
    folder = (
        "/huggingface.co/datasets/microsoft/NOTSOFAR/resolve/main/benchmark-datasets/dev_set/240825.1_dev1"
    )
    return {f"{folder}/MTG/MTG_30860/{name}": content for name, content in files.items()}


def stage(name, work, corpus, *options):
    experiment._read.cache_clear()  # each stage is a process of its own
    (work / "exp").mkdir(parents=True, exist_ok=True)
    arguments = ["stage", name, f"--workdir={work}", f"--corpus={corpus}", "--frontends=raw", *options]
    return CliRunner().invoke(group, arguments, catch_exceptions=False).stdout


def state(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("files", "shown"),
    [
        (chime6, ["CC BY-SA 4.0", "reference array U02", "S02_U02.CH4.wav", "P05: S02_P05.wav"]),
        (dipco, ["CDLA-Permissive-1.0", "U01, as none is named", "names no reference array"]),
        (
            ami,
            [
                "CC BY 4.0",
                "in 18 sessions",
                "ES2011a.Array1-08.wav",
                "FEE041: ES2011a/audio/ES2011a.Headset-2",
            ],
        ),
        (notsofar1, ["CC BY 4.0", "U02: mc_rockfall_0/ch0.wav", "Ann: close_talk/CT_21.wav"]),
    ],
)
def test_a_corpus_is_fetched_once_and_a_copy_is_only_read(server, tmp_path, files, shown):
    server.files, name, work = files(), files.__name__, tmp_path / "work"
    printed = stage("corpus", work, f"lhotse:{name}", "--asr=hf:any")
    assert all(text in printed for text in [*shown, "1 utterances, 3 words", "on dev: worn, raw"]), printed
    assert not any(word in path for _, path, _ in server.requests for word in ("train", "eval", "sc_"))
    server.requests.clear()
    for step in ("corpus", "prepare", "enhance"):
        stage(step, work, f"lhotse:{name}", "--asr=hf:any")
    assert (work / "data/dev_raw/text").read_text().splitlines()[0].endswith(" pass the salt")

    copy = (work / "data/downloads" / name).rename(tmp_path / "my copy")
    before = state(copy)
    assert shown[1] in stage("corpus", tmp_path / "other", f"lhotse:{name}:{copy}", "--asr=hf:any")
    assert (server.requests, state(copy)) == ([], before)


def test_the_training_set_is_fetched_only_for_a_run_that_trains(server, tmp_path):
    server.files = chime6()
    assert "train:" not in stage("corpus", tmp_path, "lhotse:chime6", "--stop-stage=2")
    with pytest.raises(UserError, match="the training set has not been fetched"):
        stage("lang", tmp_path, "lhotse:chime6")
    server.requests.clear()
    assert "train: 1 utterances" in stage("corpus", tmp_path, "lhotse:chime6")
    assert {path.rpartition("/")[2] for _, path, _ in server.requests} == {"CHiME6_train.tar.gz"}


def test_what_cannot_work_is_refused_before_any_download(server, tmp_path):
    with pytest.raises(UserError, match="has no training set: use --asr"):
        stage("corpus", tmp_path, "lhotse:dipco")
    with pytest.raises(UserError, match="did you mean 'chime6'"):
        stage("corpus", tmp_path, "lhotse:chime5")
    assert not server.requests


def test_a_smaller_test_set_never_passes_unnoticed(server, tmp_path):
    server.files = ami()
    absent = next(name for name in server.files if name.endswith("ES2011b.Array1-03.wav"))
    content = server.files.pop(absent)
    with pytest.raises(UserError, match=r"ES2011b\.Array1-03\.wav: the server has no such file"):
        stage("corpus", tmp_path, "lhotse:ami", "--asr=hf:any")
    server.files[absent] = content
    for name, content in server.files.items():
        if "ES2011a.Array" in name or name.endswith(".zip"):
            (tmp_path / "copy").mkdir(exist_ok=True)
            (tmp_path / "copy" / name.rpartition("/")[2]).write_bytes(content)
    assert "Only 1 of the 18 dev meetings." in stage(
        "corpus", tmp_path, f"lhotse:ami:{tmp_path}/copy", "--asr=hf:any"
    )


def test_the_manifests_that_lhotse_writes_for_notsofar_are_one_meeting(tmp_path):
    for url, content in notsofar1().items():
        path = tmp_path / "copy" / url.partition("/main/")[2]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    for mic in ("sdm", "mdm", "ihm"):
        prepare_notsofar1(tmp_path / "copy", tmp_path / "manifests", mic)
    (session,) = read_corpus(tmp_path / "manifests").sets["dev"]
    assert [array.channels for array in session.arrays.values()] == [7, 7]
    assert (len(session.transcript), list(session.worn)) == (1, ["Ann"])
