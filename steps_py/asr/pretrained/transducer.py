"""Greedy decoding of transducers: RNN-T (Graves 2012), and TDT (Xu et al. 2023), which also skips frames.

transformers' `generate` has no limit on the tokens that one frame may emit, and on noisy audio a model can
then repeat a word until the output is full. This loop has the limit that the models' configs state.
"""

from typing import Any


def greedy_tokens(model: Any, frames: Any) -> tuple[list[int], list[int]]:
    """An utterance's tokens and the frame that emitted each, from its encoder output (T, hidden size)."""
    import torch

    config, decoder = model.config, model.decoder
    durations = getattr(config, "durations", None)

    def predict(token: int, state: Any) -> tuple[Any, Any]:
        output, state = decoder.lstm(decoder.embedding(torch.tensor([[token]], device=frames.device)), state)
        return decoder.decoder_projector(output)[0, 0], state

    tokens: list[int] = []
    emitted_at: list[int] = []
    prediction, state = predict(config.blank_token_id, None)
    frame = emitted_here = 0
    while frame < len(frames):
        logits = model.joint(decoder_hidden_states=prediction, encoder_hidden_states=frames[frame])
        token = int(logits[: config.vocab_size].argmax())
        skip = durations[int(logits[config.vocab_size :].argmax())] if durations else 0
        if token != config.blank_token_id:
            tokens.append(token)
            emitted_at.append(frame)
            prediction, state = predict(token, state)
            emitted_here += 1
        if skip or token == config.blank_token_id or emitted_here == config.max_symbols_per_step:
            frame, emitted_here = frame + max(skip, 1), 0
    return tokens, emitted_at
