import pickle

import pytest

from steps_py.core.config import assignments
from steps_py.core.errors import UserError
from steps_py.frontend.chain import FrontendOptions, split_options
from steps_py.frontend.listing import describe
from steps_py.frontend.registry import BUILT_IN, step_class

PLUGIN = """
from steps_py.frontend.step import BlockStep
class Gain(BlockStep):
    def process(self, source, span, analysis, context):
        return source.read(span) * {}
"""


def catalogue(configured=None, *lines):
    return split_options(FrontendOptions, configured or {}, assignments(lines))[1]


@pytest.mark.parametrize(
    ("chain", "lines", "message"),
    [
        ("wpe+beamformt", [], "unknown step or preset 'beamformt'; did you mean 'beamformit'"),
        ("wpe++mvdr", [], "unknown step or preset ''"),
        ("wpe", ["wpe.tapps=3"], "wpe: unknown setting 'tapps'; did you mean 'taps'"),
        ("raw", ["wpe.tapps=3"], "did you mean 'taps'"),
        ("wpe", ["wep.taps=3"], "unknown setting or step 'wep'; did you mean 'wpe'"),
        ("wpe", ["wpe.taps=-1"], "wpe.taps: .* not -1"),
        ("wpe", ["wpe.taps=many"], "wpe.taps: .*integer.* not 'many'"),
        ("wpe", ["wpe=3"], "wpe: expected the step's settings"),
        ("wpe", ["wpe.taps"], "expected NAME=VALUE"),
        ("wpe", ["device=gpu"], "device: "),
        ("beamformit+mvdr", [], "mvdr needs several channels, but beamformit leaves one"),
        ("gss+nmf+mvdr", [], "mvdr needs several channels, but gss leaves one"),
        ("beamformit", ["beamformit.cfg=absent.cfg"], "absent.cfg"),
        ("a", ["presets.a.chain=b", "presets.b.chain=wpe+a"], "preset 'a' contains itself"),
        ("wpe", ["presets.wpe.chain=raw"], "'wpe' cannot name a step or preset"),
        ("a", ["presets.a={chain: wpe, set: {wep: {taps: 3}}}"], "did you mean 'wpe'"),
        ("a", ["plugins.a=absent.py:A"], "absent.py: No such file"),
    ],
)
def test_refusals(chain, lines, message):
    with pytest.raises(UserError, match=message):
        catalogue({}, *lines).chain(chain)


def test_a_preset_outranks_the_config_and_set_outranks_both():
    configured = {
        "wpe": {"taps": 5, "delay": 5, "iterations": 5},
        "presets": {"mine": {"chain": "wpe", "set": {"wpe": {"delay": 6, "iterations": 6}}}},
    }
    (link,) = catalogue(configured, "wpe.iterations=7").chain("raw + mine").links
    assert (link.step.taps, link.step.delay, link.step.iterations) == (5, 6, 7)


def test_every_preset_is_a_valid_chain_and_every_parameter_has_help():
    shipped = catalogue()
    assert sum(name.startswith("paper_") for name in shipped.presets) >= 10
    for name in shipped.presets:
        assert shipped.chain(name).links or name == "paper_degraded"
    for origin in BUILT_IN.values():
        assert all(field.description for field in step_class(origin).model_fields.values()), origin
    assert any(line.startswith("  wpe.taps=10 ") for line in describe(shipped, []))


def test_a_plugin_of_format_1_finds_what_it_imports(tmp_path):
    imports = "from steps_py.audio import Span\nfrom steps_py.errors import UserError\n"
    (tmp_path / "old.py").write_text(imports + PLUGIN.format(2))
    assert catalogue({"plugins": {"gain": f"{tmp_path}/old.py:Gain"}}).chain("gain").links


def test_settings_of_a_step_that_no_chain_uses_are_reported(caplog):
    known = catalogue({"mvdr": {"loading": 1}}, "wpe.taps=20")
    known.warn_of_unused([known.chain("gss")])
    assert [message.split(" has no effect")[0] for message in caplog.messages] == [
        "the config's `mvdr`",
        "--set wpe.*",
    ]


def test_editing_a_plugin_changes_its_key_and_it_pickles(tmp_path):
    keys = set()
    for gain in (2, 3):
        (tmp_path / "my step.py").write_text(PLUGIN.format(gain))
        chain = catalogue({"plugins": {"gain": f"{tmp_path}/my step.py:Gain"}}).chain("gain")
        assert pickle.loads(pickle.dumps(chain)) == chain
        keys.add(chain.key)
    assert len(keys) == 2
