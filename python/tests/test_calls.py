"""How the functions behave in a program."""

import multiprocessing
import os
import pickle
import re
import signal
import threading
import time
from functools import partial

import numpy as np
import pytest
from conftest import AXES, REPOSITORY, SAMPLES, command, spectra, voltages, write_fil

import waterhole
from waterhole import _keywords, _native, _sources

LONG_SEARCH = {"sample_rate": 8e3, "only": "tracks", "coherence": 60, "backend": "cpu"}


@pytest.mark.parametrize(
    ("function", "keywords", "others"),
    [
        ("search", _keywords.SearchKeywords, {"output", "off", "shard", "spool"}),
        ("pulses", _keywords.PulsesKeywords, {"output", "shard", "spool"}),
        ("campaign", _keywords.CampaignKeywords, {"output", "shard", "dry-run"}),
        ("inspect", _keywords.InspectKeywords, {"json", "csv"}),
        ("run", _keywords.Device, {"output", "reference", "force", "csv", "json", "quiet", "checkpoint-period"}),
    ],
)
def test_the_keywords_are_the_commands_flags(function, keywords, others):
    flags = set(re.findall(r"^ +(?:-\w, )?--([a-z-]+)", command(function, "-h").stdout, re.MULTILINE)) - {"help"}
    ours = {name.replace("_", "-") for name in keywords.__annotations__.keys() - _keywords.ArrayFacts.__annotations__}
    assert ours == flags - others
    assert ours <= set(_native.flags_of(function))


@pytest.mark.parametrize(
    ("source", "keywords", "error", "words"),
    [
        (spectra(), {**AXES, "maxdrift": 1}, TypeError, "'maxdrift': did you mean 'max_drift'"),
        (spectra(), {**AXES, "max_drift": -1}, ValueError, "for 'max_drift'"),
        (spectra(), {**AXES, "max_drift": {}}, TypeError, "max_drift"),
        (spectra(), {**AXES, "only": "all"}, ValueError, "'only'"),
        (spectra(), {**AXES, "channel_width": 0}, ValueError, "channel_width"),
        (spectra(), {"first_frequency": 1e9}, TypeError, "channel_width"),
        (spectra().astype(str), AXES, TypeError, "source must hold numbers"),
        (np.ones((2, 2, 2, 2)), AXES, ValueError, r"source has the shape \(2, 2, 2, 2\)"),
        (np.ones((0, 8)), AXES, ValueError, "source has the shape"),
        (np.ones((16, 64)), AXES, ValueError, "no noise"),
        (np.ones((2, 999), "c8"), {"sample_rate": 1e3}, ValueError, r"source has the shape \(2, 999\)"),
        (voltages(), {}, TypeError, "sample_rate"),
        (voltages().real, {"sample_rate": 8e3}, ValueError, r'give I \+ 1j \* Q.*set samples="real"'),
        (np.ones((99, 2)), {"sample_rate": 8e3, "samples": "iq"}, ValueError, "not complex"),
        (voltages(), {"sample_rate": 8e3, "format": "cu8"}, TypeError, "format describes a file"),
        (spectra(), {**AXES, "sample_rate": 1}, TypeError, "give one of them"),
        (spectra(), {**AXES, "max_drift": True}, TypeError, "max_drift needs a value"),
        (spectra(), {**AXES, "output": ""}, ValueError, "output is empty"),
        (7, {}, TypeError, "source must be"),
        ([], {}, ValueError, "source has 0"),
        ("no such file.h5", {}, FileNotFoundError, "no such file.h5"),
        (SAMPLES / "sky_1420MHz_20ksps.cu8", AXES, TypeError, "describes an array"),
    ],
)
def test_a_wrong_argument_is_named(source, keywords, error, words):
    with pytest.raises(error, match=words) as caught:
        waterhole.search(source, **keywords)
    assert "--" not in str(caught.value)


@pytest.mark.parametrize("mask", [(1420e6, 1421e6), [(1, 2), (1420e6, 1421e6)], "1420M:1421M", np.array([[1e9, 2e9]])])
def test_a_mask_is_a_pair_or_a_list_of_them(mask):
    assert "masked" in waterhole.search(spectra(), mask=mask, **AXES).candidates[0]["flags"]


def test_what_the_command_warns_of_is_a_warning():
    with pytest.warns(waterhole.WaterholeWarning, match="decibels") as caught:
        waterhole.search(10 * np.log10(spectra()) - 60, **AXES)
    assert caught[0].filename == __file__


def test_calls_side_by_side_keep_their_own_warnings(tmp_path):
    search = partial(waterhole.search, voltages(), sample_rate=8e3, only="tracks", output=tmp_path)
    search()
    next(tmp_path.glob("hits/*/*")).write_text("damaged")
    heard, is_over = [], threading.Event()

    def search_clean_spectra():
        while not is_over.is_set():
            heard.extend(_native.call(words, _sources.gather("source", spectra(), AXES), [], None, bool).warnings)

    words = ["search", "recording", "--output=folder", "--max-drift=0.1"]
    beside = threading.Thread(target=search_clean_spectra)
    beside.start()
    try:
        with pytest.warns(waterhole.WaterholeWarning, match="searching that piece again"):
            search()
    finally:
        is_over.set()
        beside.join()
    assert heard == []


def test_an_empty_result_has_columns_and_no_pictures_of_another():
    found, empty = waterhole.search(spectra(), **AXES), waterhole.search(spectra(strength=0), **AXES)
    assert empty.to_pandas()["frequency_hz"].empty
    assert set(empty.to_pandas()) <= set(found.to_pandas())
    with pytest.raises(ValueError, match="this result's"):
        waterhole.search(spectra(start=900), **AXES).cutout(found.candidates[0])
    with pytest.raises(ValueError, match="has only .*candidates"):
        found.to_pandas("candidate")


def test_nothing_is_printed_or_written_unless_asked_for(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    found = waterhole.search(voltages(), sample_rate=8e3, only="tracks")
    assert (capfd.readouterr(), os.listdir()) == (("", ""), [])
    waterhole.search(voltages(), sample_rate=8e3, only="tracks", output="found")
    assert (tmp_path / "found/report.html").read_text() == found.report
    with pytest.raises(ValueError, match="another survey.*set another output"):
        waterhole.search(voltages(hz=5), sample_rate=8e3, only="tracks", output="found")


def test_a_result_can_be_pickled_and_shown():
    found = waterhole.search(spectra(), **AXES)
    again = pickle.loads(pickle.dumps(found))
    assert again == found and found.verdict in repr(again)
    assert np.array_equal(again.cutout(again.candidates[0]), found.cutout(found.candidates[0]))
    assert list(again.to_pandas()["rank"]) == [candidate["rank"] for candidate in found.candidates]
    assert re.fullmatch('<iframe [^<]*srcdoc="[^"<]*"></iframe>', again._repr_html_())


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_processes_share_the_work_even_after_the_parent_has_searched(start):
    calls = [
        partial(waterhole.search, voltages(), sample_rate=8e3, only="tracks"),
        partial(waterhole.pulses, SAMPLES / "pulsar_74MHz_25ksps.cu8", dm=(30, 50), period=(0.3, 0.33)),
        partial(waterhole.run, SAMPLES / "drift-scan.wu"),
    ]
    here = [call() for call in calls]
    with multiprocessing.get_context(start).Pool(1) as pool:
        assert [pool.apply_async(call).get(60) for call in calls] == here


def test_ctrl_c_stops_a_search_and_its_threads():
    samples, threads = voltages(1 << 21), len(os.listdir("/proc/self/task"))
    # A shell starts its background jobs with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # The timer can fire only if the search has let go of the GIL.
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        waterhole.search(samples, **LONG_SEARCH)
    # Left alone, the search would take minutes.
    deadline = time.monotonic() + 20
    while len(os.listdir("/proc/self/task")) > threads:
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_progress_rises_to_one():
    shares = []
    waterhole.search(SAMPLES / "sky_1420MHz_20ksps.cu8", max_drift=0.3, progress=shares.append)
    assert shares == sorted(shares) and shares[-1] == 1 and any(0 < share < 1 for share in shares)


def test_folding_has_progress_of_its_own():
    shares = []
    waterhole.pulses(SAMPLES / "pulsar_74MHz_25ksps.cu8", dm=(0, 100), period=(0.02, 1), progress=shares.append)
    falls = [number for number in range(1, len(shares)) if shares[number] < shares[number - 1]]
    assert len(falls) <= 1 and any(0 < share < 1 for share in shares[max(falls, default=0) :])


def test_a_work_unit_gives_the_commands_result(tmp_path):
    analysis = waterhole.run(SAMPLES / "drift-scan.wu")
    command("run", SAMPLES / "drift-scan.wu", "-o", tmp_path / "result.sah")
    assert analysis.result == (tmp_path / "result.sah").read_text()
    assert len(analysis.to_pandas()) == len(analysis.signals) > 0
    assert waterhole.inspect(tmp_path / "result.sah")["type"] == "result"


def test_a_campaign_finds_the_signal_from_the_sky(tmp_path):
    for scan, source in enumerate("ABAC"):
        powers = spectra(scan, start=1500 + 32 * scan, strength=3 * (source == "A"))
        write_fil(tmp_path / f"{scan}.fil", powers, **AXES, source=source, tstart=6e4 + 256 * scan / 86400)
    (tmp_path / "notes.txt").write_text("clouds")
    with pytest.warns(waterhole.WaterholeWarning, match="left out .*notes.txt"):
        summary = waterhole.campaign(tmp_path, tmp_path / "found", sefd=10)
    assert [(event["target"], event["verdict"]) for event in summary.events] == [("A", "clean")]
    assert summary.to_pandas("cadences")["flux_w_per_m2"][0] > 0


def test_the_boinc_commands_do_not_copy_python(tmp_path):
    project = tmp_path / "projects/example.org"
    project.mkdir(parents=True)
    assert "release archive" in command("boinc", "install", project, code=2).stderr
    assert os.listdir(project) == []


def test_the_manuals_code_draws_a_curve_that_rises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    code = re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs/python.md").read_text(), re.DOTALL)
    exec("\n".join(code), names)  # noqa: S102
    assert names["shares"][0] < 0.2 and names["shares"][-1] > 0.9
    assert (tmp_path / "recovery.png").exists()


def test_the_readmes_commands_run(tmp_path):
    (tmp_path / "wu-samples").symlink_to(SAMPLES)
    (tmp_path / "validation").symlink_to(REPOSITORY / "validation")
    lines = re.findall(r"^waterhole (\w+ wu-samples/.*)", (REPOSITORY / "README.md").read_text(), re.MULTILINE)
    assert len(lines) == 3
    for line in lines:
        command(*line.split(), cwd=tmp_path)
