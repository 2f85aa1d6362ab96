"""A pretrained recogniser from Hugging Face, of any kind, behind one small interface."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Literal

import numpy as np

from steps_py.asr.pretrained.transducer import greedy_tokens
from steps_py.asr.pretrained.words import Tokens, Word, spoken_text, timed_words
from steps_py.core.audio import Samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE
from steps_py.dsp.backend import check_device
from steps_py.dsp.pauses import quietest_moment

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


def pieces(samples: Samples) -> Iterator[Samples]:
    """What a model is given for one utterance: levelled, and cut at quiet moments. Silence gives nothing."""
    if not samples.any():
        return
    samples = (samples * (LEVEL / np.sqrt(np.mean(np.square(samples, dtype=np.float64))))).astype(np.float32)
    while len(samples) > LONGEST:
        cut = LONGEST // 2 + quietest_moment(samples[None, LONGEST // 2 : LONGEST], RATE)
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
        raise UserError(f"hf:{model} needs the 'hf' extra: pip install torch 'transformers>=5.27'")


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


def _without_repeats(ids: list[int], frame_seconds: float) -> Tokens:
    """From CTC's token for each frame. The blanks stay, since they part the letters of a double."""
    frames = [frame for frame, token in enumerate(ids) if frame == 0 or token != ids[frame - 1]]
    return Tokens([ids[frame] for frame in frames], frames, frame_seconds)


class PretrainedModel:
    """Greedy decoding with a model named as on the hub, or in a local folder.

    Whisper is told the `language`. Other models have only one, or tell it from the audio. With `quantise`,
    Parakeet's encoder computes in 8 bits on an x86 processor.
    """

    def __init__(self, model: str, device: str = "cpu", language: str = "en", quantise: bool = True) -> None:
        self.kind = kind_of(model, language)
        from steps_py.asr.pretrained import int8

        with _loading(model) as transformers:
            is_parakeet = transformers.AutoConfig.from_pretrained(model).model_type.startswith("parakeet")
            quantise = quantise and is_parakeet and device == "cpu" and int8.is_supported()
            dtype = "float32" if quantise else _precision(device)
            loader = getattr(transformers, f"AutoModelFor{self.kind}")
            processor = transformers.AutoProcessor.from_pretrained(model)
            self.model = loader.from_pretrained(model, dtype=dtype).to(device).eval()
        if quantise:
            int8.quantise(self.model.encoder)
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
        texts = [""] * len(utterances)
        for n, _, tokens in self._recognise_pieces(utterances):
            texts[n] += " " + self._text(tokens.ids)
        return [spoken_text(text) for text in texts]

    def timed_words(self, utterances: Sequence[Samples]) -> list[list[Word]]:
        """The words of `transcribe`, with times from the start of their utterance."""
        words: list[list[Word]] = [[] for _ in utterances]
        elapsed = [0.0] * len(utterances)
        for n, seconds, tokens in self._recognise_pieces(utterances):
            words[n] += [word.later(elapsed[n]) for word in timed_words(tokens, self._text, seconds)]
            elapsed[n] += seconds
        return words

    def _recognise_pieces(self, utterances: Sequence[Samples]) -> list[tuple[int, float, Tokens]]:
        """For each piece in order: the index of its utterance, its duration and its tokens."""
        parts = [(n, piece) for n, samples in enumerate(utterances) for piece in pieces(samples)]
        tokens: dict[int, Tokens] = {}
        # Whisper pads everything to 30 s, so its batches must stay small however short the speech.
        lengths = [max(len(piece), BATCH // 8 if self.whisper else 0) for _, piece in parts]
        for batch in batches(lengths, self.budget):
            tokens.update(zip(batch, self._recognise([parts[i][1] for i in batch]), strict=True))
        return [(n, len(piece) / RATE, tokens[index]) for index, (n, piece) in enumerate(parts)]

    def _recognise(self, audio: list[Samples]) -> list[Tokens]:
        import torch

        model, seconds = self.model, max(map(len, audio)) / RATE
        padding = "max_length" if self.whisper else "longest"
        inputs = self.features(audio, sampling_rate=RATE, padding=padding, return_tensors="pt")
        inputs = inputs.to(model.device, model.dtype)
        with torch.inference_mode():
            if self.kind in _TRANSDUCERS.values():
                encoded = model.get_audio_features(**inputs, output_attention_mask=True)
                each = zip(encoded.pooler_output, encoded.attention_mask.sum(-1), strict=True)
                return [Tokens(*greedy_tokens(model, x[:length]), seconds / len(x)) for x, length in each]
            if self.kind == "CTC":
                best = model.generate(**inputs) if self.budget else model(**inputs).logits.argmax(-1)
                return [_without_repeats(row, seconds / len(row)) for row in best.tolist()]
            # Noise can make these models repeat themselves, so the tokens are limited to 8 a second.
            limits = [8 + 8 * len(samples) // RATE for samples in audio]
            best = model.generate(**inputs, do_sample=False, max_new_tokens=max(limits), **self.options)
        return [Tokens(row[:n]) for row, n in zip(best.tolist(), limits, strict=True)]

    def _text(self, ids: list[int]) -> str:
        if self.kind == "CTC":
            return self.tokenizer.decode(ids)
        if self.kind == "SpeechSeq2Seq":
            return self.tokenizer.decode(ids, skip_special_tokens=True)
        return self.tokenizer.decode(ids, group_tokens=False, skip_special_tokens=True)
