"""A pretrained recogniser from Hugging Face, of any kind, behind one small interface."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from steps_py.asr.pretrained.transducer import greedy_tokens
from steps_py.core.audio import Samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE
from steps_py.dsp.backend import check_device

LEVEL = 0.05
"""Each utterance is brought to this RMS, so that a front end's gain cannot move its WER."""
SHORTEST = RATE // 4
"""Shorter audio is padded: convolutional encoders fail on a few frames."""
LONGEST = 30 * RATE
"""Whisper hears no more than this, and attention grows with the square of length."""
BATCH = 40 * RATE
"""Samples in a batch, with its padding."""

Kind = Literal["CTC", "RNNT", "TDT", "SpeechSeq2Seq"]
"""What follows `AutoModelFor` in the name of the class that loads a model."""
_TRANSDUCERS: dict[str, Kind] = {"parakeet_rnnt": "RNNT", "parakeet_tdt": "TDT"}


def spoken_text(text: str) -> str:
    """A model's output without what it says about the sound: (laughs), [MUSIC], *sighs* or <unk>."""
    return " ".join(re.sub(r"\[.*?\]|\(.*?\)|<.*?>|\*.*?\*|♪", " ", text).split())


def pieces(samples: Samples) -> Iterator[Samples]:
    """What a model is given for one utterance: levelled, and cut at quiet moments. Silence gives nothing."""
    if not samples.any():
        return
    samples = (samples * (LEVEL / np.sqrt(np.mean(np.square(samples, dtype=np.float64))))).astype(np.float32)
    while len(samples) > LONGEST:
        frame, earliest = RATE // 5, LONGEST // 2
        energy = np.square(samples[earliest:LONGEST]).reshape(-1, frame).sum(axis=1)
        cut = earliest + int(energy.argmin()) * frame + frame // 2
        yield samples[:cut]
        samples = samples[cut:]
    yield np.pad(samples, (0, max(0, SHORTEST - len(samples))))


def batches(lengths: Sequence[int], budget: int) -> list[list[int]]:
    """Indices in groups of like length, longest first, each within `budget` once padded."""
    groups: list[list[int]] = []
    for index in sorted(range(len(lengths)), key=lambda i: -lengths[i]):
        longest = lengths[groups[-1][0]] if groups else 0
        if groups and (len(groups[-1]) + 1) * longest <= budget and 4 * lengths[index] >= 3 * longest:
            groups[-1].append(index)
        else:
            groups.append([index])
    return groups


def require_extra(model: str) -> None:
    if not (find_spec("transformers") and find_spec("torch")):
        raise UserError(f"hf:{model} needs the 'hf' extra: pip install torch 'transformers>=4.57'")


@contextmanager
def _loading(model: str) -> Iterator[Any]:
    """Yield transformers, and turn its failures to find or read a model into one line."""
    require_extra(model)
    import transformers

    transformers.logging.set_verbosity_error()
    if not sys.stderr.isatty():  # on a terminal, a download of gigabytes should show
        transformers.logging.disable_progress_bar()
    try:
        yield transformers
    except (OSError, ValueError, ImportError) as error:
        raise UserError(f"hf:{model} cannot be loaded: {str(error).strip().splitlines()[0]}") from None


def kind_of(model: str, language: str = "en") -> Kind:
    """Loads no weights, and refuses a model that could not be used."""
    with _loading(model) as transformers:
        config = transformers.AutoConfig.from_pretrained(model)
        if config.model_type in _TRANSDUCERS:
            return _TRANSDUCERS[config.model_type]
        if type(config) in transformers.MODEL_FOR_CTC_MAPPING:
            return "CTC"
        if config.model_type == "whisper" and language != "en":
            tokens = getattr(transformers.GenerationConfig.from_pretrained(model), "lang_to_id", ["<|en|>"])
            if f"<|{language}|>" not in tokens:
                known = ", ".join(sorted(token.strip("<|>") for token in tokens))
                raise UserError(f"hf:{model} does not know the language '{language}'; it has {known}")
        if type(config) in transformers.MODEL_FOR_SPEECH_SEQ_2_SEQ_MAPPING:
            return "SpeechSeq2Seq"
    raise UserError(f"hf:{model} is not a CTC, transducer or sequence-to-sequence speech recogniser")


def _precision(device: str) -> Any:
    """bfloat16 where the hardware computes in it; emulated, it is slower than float32."""
    import torch

    if device == "cpu":
        return torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
    check_device(device)
    return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float32


class PretrainedModel:
    """Greedy decoding with a model named as on the hub, or in a local folder.

    Whisper is told the `language`. Other models have only one, or tell it from the audio.
    """

    def __init__(self, model: str, device: str = "cpu", language: str = "en") -> None:
        self.kind = kind_of(model, language)
        with _loading(model) as transformers:
            loader = getattr(transformers, f"AutoModelFor{self.kind}")
            processor = transformers.AutoProcessor.from_pretrained(model)
            self.model = loader.from_pretrained(model, dtype=_precision(device)).to(device).eval()
        self.features, self.tokenizer = processor.feature_extractor, processor.tokenizer
        self.whisper = self.model.config.model_type == "whisper"
        # The wav2vec2 family cannot be kept from hearing padding, so it gets one utterance at a time.
        self.budget = BATCH if self.model.can_generate() else 0
        self.options = self._generation_options(language) if self.kind == "SpeechSeq2Seq" else {}

    def _generation_options(self, language: str) -> dict[str, Any]:
        """References spell numbers out as they were said. So does a model that is forbidden its digits."""
        config = self.model.generation_config
        tokens = [[n] for n in range(len(self.tokenizer))]
        texts = self.tokenizer.batch_decode(tokens, skip_special_tokens=True)
        digits = {n for n, text in enumerate(texts) if re.search(r"[\d%$£€]", text)}
        options = {"num_beams": 1, "suppress_tokens": sorted(digits.union(config.suppress_tokens or ()))}
        if getattr(config, "is_multilingual", False):
            options |= {"language": language, "task": "transcribe"}
        return options

    def transcribe(self, utterances: Sequence[Samples]) -> list[str]:
        """The text of each (N,) array at 16 kHz, as the model writes it."""
        parts = [(n, piece) for n, samples in enumerate(utterances) for piece in pieces(samples)]
        texts: dict[int, str] = {}
        # Whisper pads everything to 30 s, so its batches must stay small however short the speech.
        lengths = [max(len(piece), BATCH // 8 if self.whisper else 0) for _, piece in parts]
        for batch in batches(lengths, self.budget):
            texts.update(zip(batch, self._recognise([parts[i][1] for i in batch]), strict=True))
        joined = [""] * len(utterances)
        for index, (n, _) in enumerate(parts):
            joined[n] += " " + texts[index]
        return [spoken_text(text) for text in joined]

    def _recognise(self, audio: list[Samples]) -> list[str]:
        import torch

        model = self.model
        padding = "max_length" if self.whisper else "longest"
        inputs = self.features(audio, sampling_rate=RATE, padding=padding, return_tensors="pt")
        inputs = inputs.to(model.device, model.dtype)
        with torch.inference_mode():
            if self.kind in _TRANSDUCERS.values():
                encoded = model.get_audio_features(**inputs, output_attention_mask=True)
                each = zip(encoded.pooler_output, encoded.attention_mask.sum(-1), strict=True)
                tokens = [greedy_tokens(model, frames[:length]) for frames, length in each]
                return self.tokenizer.batch_decode(tokens, group_tokens=False, skip_special_tokens=True)
            if self.kind == "CTC":
                best = model.generate(**inputs) if self.budget else model(**inputs).logits.argmax(-1)
                return self.tokenizer.batch_decode(best)
            # Noise can make these models repeat themselves, so the tokens are limited to 8 a second.
            limits = [8 + 8 * len(samples) // RATE for samples in audio]
            best = model.generate(**inputs, do_sample=False, max_new_tokens=max(limits), **self.options)
        rows = [row[:n] for row, n in zip(best.tolist(), limits, strict=True)]
        return self.tokenizer.batch_decode(rows, skip_special_tokens=True)
