import pytest
import torch
import transformers

from steps_py.asr.pretrained.model import kind_of
from steps_py.asr.pretrained.transducer import greedy_tokens

BLANK = 11


def random_model(kind, seed):
    torch.manual_seed(seed)
    encoder = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    encoder |= {"num_mel_bins": 16, "subsampling_conv_channels": 4}
    config = getattr(transformers, f"Parakeet{kind}Config")(
        encoder_config=encoder, vocab_size=BLANK + 1, blank_token_id=BLANK, decoder_hidden_size=16
    )
    model = getattr(transformers, f"ParakeetFor{kind}")(config).double().eval().requires_grad_(False)
    for weights in (*model.decoder.parameters(), *model.joint.parameters()):
        weights.normal_(0, 0.5)
    return model


def without_state(model, frames):
    """The search as the papers give it: the predictor reads all the tokens so far at every step."""
    tokens, frame = [BLANK], 0
    while frame < len(frames):
        for _ in range(model.config.max_symbols_per_step):
            logits = model.joint(model.decoder(torch.tensor([tokens]))[0, -1], frames[frame])
            token, extra = int(logits[: BLANK + 1].argmax()), logits[BLANK + 1 :]
            skip = model.config.durations[extra.argmax()] if len(extra) else 0
            tokens += [token] * (token != BLANK)
            if skip or token == BLANK:
                break
        frame += max(skip, 1)
    return tokens[1:]


@pytest.mark.parametrize("kind", ["RNNT", "TDT"])
def test_the_search_is_the_papers(kind, tmp_path):
    lengths = set()
    for seed in range(4):
        model, frames = random_model(kind, seed), 3 * torch.randn(12, 16, dtype=torch.double)
        tokens, _ = greedy_tokens(model, frames)
        assert tokens == without_state(model, frames)
        lengths.add(len(tokens))
    assert len(lengths) > 1
    model.config.save_pretrained(tmp_path)
    kind_of(str(tmp_path))


def test_a_model_that_never_moves_on_is_moved_on():
    model = random_model("TDT", 0)
    model.joint.head.bias[[3, BLANK + 1]] = 1e3  # always token 3, with a duration of 0
    tokens, frames = greedy_tokens(model, torch.zeros(4, 16, dtype=torch.double))
    assert tokens == [3] * 4 * model.config.max_symbols_per_step
    assert frames == sorted([0, 1, 2, 3] * model.config.max_symbols_per_step)
