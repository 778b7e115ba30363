"""Arrays, and other packages' objects, give what their files do."""

import json
import subprocess
import sys

import blimpy
import numpy as np
import pytest
import setigen
from conftest import AXES, command, spectra, voltages, write_fil

import waterhole


def of_command(tmp_path, *words):
    command(*words, "-o", tmp_path / "found")
    return json.loads((tmp_path / "found/candidates.json").read_text())["candidates"]


@pytest.mark.parametrize("order", [1, -1])
def test_spectra_in_either_order_give_their_files_candidates(tmp_path, order):
    axes = {**AXES, "channel_width": order * 2.5}
    powers = spectra()[:, ::order]
    found = waterhole.search(powers, name="scan", **axes)
    assert found.candidates == of_command(tmp_path, "search", write_fil(tmp_path / "scan.fil", powers, **axes))
    lowest_hz = 1420e6 - (order < 0) * 4095 * 2.5
    assert found.candidates[0]["frequency_hz"] == pytest.approx(lowest_hz + 1500 * 2.5, abs=4)
    assert found.candidates[0]["drift_hz_per_s"] == pytest.approx(5 / 16, abs=0.02)


def test_voltages_give_their_files_candidates_and_turn_anticlockwise(tmp_path):
    samples = voltages()
    samples.tofile(tmp_path / "array.cf32")
    found = waterhole.search(samples, sample_rate=8e3, center_frequency="1420M", max_drift=0.3)
    flags = ["--sample-rate=8k", "--center-frequency=1420M", "--max-drift=0.3"]
    assert found.candidates == of_command(tmp_path, "search", tmp_path / "array.cf32", *flags)
    assert found.candidates[0]["frequency_hz"] == pytest.approx(1420e6 + 1000, abs=0.5)


def test_two_columns_of_voltages_are_polarisations():
    samples = np.stack([voltages(), voltages()[::-1].conj()], 1)
    found = waterhole.search(samples, sample_rate=8e3, only="tracks", max_drift=0.3)
    assert found.candidates[0]["polarisations"] == [0, 1]


def test_a_dispersed_pulse_in_bytes_gives_its_files_candidates(tmp_path):
    axes = {"first_frequency": 1.6e9, "channel_width": -2e6, "sample_time": 1e-3}
    powers = np.random.default_rng(3).normal(100, 10, (8000, 128))
    delays = 4148.808e3 * 200 * ((1600 - 2.0 * np.arange(128)) ** -2 - 1600.0**-2)
    for channel, first in enumerate(3000 + np.rint(delays).astype(int)):
        powers[first : first + 4, channel] += 10
    powers = powers.astype("u1")
    found = waterhole.pulses(powers, first_frequency=1.6e9, channel_width=-2e6, sample_rate=1e3, dm=(0, 500))
    assert found.candidates == of_command(
        tmp_path, "pulses", write_fil(tmp_path / "array.fil", powers, **axes), "--dm=0:500"
    )
    assert found.candidates[0]["dm"] == pytest.approx(200, abs=8)
    cutout = found.cutout(found.candidates[0])
    assert abs(cutout.axes["offset_s"][np.asarray(cutout).sum(0).argmax()]) < 4e-3
    assert cutout.axes["frequency_hz"][0] > cutout.axes["frequency_hz"][-1]


@pytest.mark.parametrize("recast", [np.asfortranarray, lambda a: a.astype(">f4"), np.float64, lambda a: a[:, None]])
def test_the_layout_of_an_array_changes_nothing(recast):
    assert waterhole.search(recast(spectra()), **AXES).candidates == waterhole.search(spectra(), **AXES).candidates


def test_masked_cells_were_never_recorded():
    powers = np.ma.array(spectra())
    powers[:, 1480:1560] = np.ma.masked
    assert all(candidate["significance"] < 3 for candidate in waterhole.search(powers, **AXES).candidates)


@pytest.mark.parametrize("ascending", [True, False])
def test_a_frame_its_file_and_its_waterfall_have_the_tone_in_one_place(tmp_path, ascending):
    frame = setigen.Frame(fchans=4096, tchans=16, df=2.5, dt=16, fch1=1420e6, ascending=ascending)
    frame.data = spectra().astype("f8")
    path = str(tmp_path / "frame.fil")
    frame.save_fil(path)
    part = blimpy.Waterfall(path, f_start=frame.fs[1000] / 1e6, f_stop=frame.fs[3000] / 1e6, t_start=4, t_stop=16)
    found = [waterhole.search(source) for source in (frame, path, blimpy.Waterfall(path), part)]
    for one, channel in zip(found, [1500, 1500, 1500, 1508]):
        assert one.candidates[0]["frequency_hz"] == pytest.approx(frame.fs[channel], abs=4)
    whole_s, part_s = (np.datetime64(one["recordings"][0]["start_time"]["value"][:-1]) for one in found[2:])
    assert (part_s - whole_s) / np.timedelta64(1, "s") == pytest.approx(64, abs=0.01)


def test_axes_that_contradict_an_object_are_not_passed_over(tmp_path):
    write_fil(tmp_path / "whole.fil", spectra(), **AXES, tstart=6e4, source="A")
    cropped = blimpy.Waterfall(str(tmp_path / "whole.fil"))
    with pytest.warns(waterhole.WaterholeWarning, match="sample_rate and the header disagree"):
        waterhole.search(cropped, sample_rate=1)
    with pytest.raises(TypeError, match="first_frequency describes an array"):
        waterhole.search(cropped, first_frequency=5e9)
    cropped.data = cropped.data[:, :, 1000:2000]
    with pytest.raises(ValueError, match="frequencies for 1000 channels"):
        waterhole.search(cropped)


@pytest.mark.parametrize("pitch_s", [None, 320])
def test_frames_make_a_cadence_with_or_without_their_times(pitch_s):
    frames = [setigen.Frame(fchans=4096, tchans=16, df=2.5, dt=16, fch1=1420e6) for _ in range(4)]
    for scan, frame in enumerate(frames):
        frame.data = spectra(scan, start=1500 + (pitch_s or 256) // 8 * scan, strength=0 if scan % 2 else 3)
        frame.t_start += (pitch_s or 0) * scan
    found = waterhole.search(setigen.Cadence(frames), cadence=True)
    assert found.events[0]["verdict"] == "clean"
    assert found.to_pandas("events")["on_scans"][0] == 2


def test_a_contiguous_array_is_not_copied_and_no_other_package_is_imported():
    code = """
import resource, sys, numpy as np, waterhole
powers = np.ones((16, 1 << 22))
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
waterhole.inspect(powers, first_frequency=1e9, channel_width=1, sample_time=1)
assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before < 50_000
assert not {"setigen", "blimpy", "pandas", "astropy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
