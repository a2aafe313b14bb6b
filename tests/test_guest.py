"""A call leaves the training process as it was, even from other threads and while it runs."""

import gc
import os
import re
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image, ImageFile
from threadpoolctl import ThreadpoolController

import fidwitness
from fidwitness.encoders.encoder import Encoder
from tests.support import pictures, save

pytestmark = pytest.mark.usefixtures("shallow")
REAL, FAKE = pictures(4), pictures(4, seed=1)


def in_a_new_thread(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


@pytest.fixture
def training_settings(monkeypatch):
    threads = torch.get_num_threads()
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    torch.set_num_threads(3), torch.set_float32_matmul_precision("high")
    yield
    torch.set_num_threads(threads), torch.set_float32_matmul_precision("highest")


def truncated(folder):
    path = save(folder, REAL) / "0002.png"
    path.write_bytes(path.read_bytes()[:900])
    return path


@pytest.mark.parametrize(
    "options", [{"dims": 768}, {"encoder": "dinov2-small", "dims": 384}], ids=str
)
def test_torch_is_never_patched(options):
    owners = torch, torch.nn.init, torch.nn.Module
    names = "linspace", "kaiming_uniform_", "__call__", "__getattr__", "register_parameter"

    def parts():
        return [vars(owner).get(name) for owner in owners for name in names]

    before, patched = parts(), []
    hook = torch.nn.modules.module.register_module_module_registration_hook(
        lambda *_: patched.append(parts() != before)
    )
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(fidwitness.fid, REAL[:2], FAKE[:2], **options)
        while not call.done():
            patched.append(parts() != before)
    hook.remove()
    assert call.result().frechet_distance > 0 and not any(patched)


def test_overlapping_calls_leave_the_settings_as_they_were(training_settings, monkeypatch):
    """The first call ends while the second encodes, which is the order that undoes a restore."""
    inside, first_done = [threading.Event(), threading.Event()], threading.Event()
    codes, seen = Encoder.codes, []

    def held(self, staged, *more):
        number = int(self.protocol.resize == "clean")
        inside[number].set()
        assert (first_done if number else inside[1]).wait(60)
        seen.append((torch.get_float32_matmul_precision(), torch.get_num_threads()))
        return codes(self, staged, *more)

    def call(number):
        fidwitness.fid(*sides, resize=("pytorch-fid", "clean")[number], device="cpu")
        return torch.get_num_threads()

    monkeypatch.setattr(Encoder, "codes", held)
    sides = save("real", REAL), save("fake", FAKE)
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(call, 0)
        assert inside[0].wait(60)
        second = pool.submit(call, 1)
        counts = [first.result()]
        first_done.set()
        counts.append(second.result())

    assert set(seen) == {("highest", 1)}
    assert {*counts, torch.get_num_threads(), in_a_new_thread(torch.get_num_threads)} == {3}
    assert torch.get_float32_matmul_precision() == "high" and torch.backends.cudnn.allow_tf32
    assert ImageFile.LOAD_TRUNCATED_IMAGES is True and gc.isenabled()


def test_blas_keeps_to_one_core_while_images_are_encoded_and_no_longer(monkeypatch):
    blas, codes, seen = ThreadpoolController().select(user_api="blas"), Encoder.codes, []

    def threads():
        return {library["num_threads"] for library in blas.info()}

    def watched(*arguments):
        seen.append(threads())
        return codes(*arguments)

    monkeypatch.setattr(Encoder, "codes", watched)
    with blas.limit(limits=2):
        fidwitness.fid(REAL, FAKE)
        assert seen == [{1}, {1}] and threads() == {2}


def test_the_loops_own_loader_stays_lenient_during_a_call(training_settings, monkeypatch):
    path, convert, read = truncated("theirs"), Image.Image.convert, []

    def meanwhile(self, *arguments):
        read.append(in_a_new_thread(lambda: Image.open(path).load() is not None))
        return convert(self, *arguments)

    monkeypatch.setattr(Image.Image, "convert", meanwhile)
    fidwitness.fid(save("grey", REAL[..., 0]), FAKE)
    assert read and all(read)


def test_tf32_on_cuda_is_put_back_and_stays_readable():
    from fidwitness.encoders import torch_state

    with torch_state._exact_cudnn():
        assert torch.backends.cudnn.allow_tf32 is False
    assert torch.backends.cudnn.allow_tf32 is True


def test_importing_leaves_the_warning_filters_alone():
    script = (
        "import warnings, numpy, PIL.Image, scipy.stats\n"
        "before = list(warnings.filters)\n"
        "import fidwitness.api\n"
        "assert warnings.filters == before, warnings.filters[0]"
    )
    outcome = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.parametrize("lenient", [False, True])
def test_a_truncated_pillow_image_is_named(monkeypatch, lenient):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", lenient)
    opened = [Image.open(path) for path in sorted(truncated("d").parent.iterdir())]
    with pytest.raises(fidwitness.InputError, match=r"fake\[2\] \(.*0002.png\).*truncated"):
        fidwitness.fid(REAL, opened)


def test_an_error_in_the_callers_own_generator_is_left_as_it_is():
    with pytest.raises(ZeroDivisionError):
        fidwitness.fid(REAL, (1 / 0 for _ in "a"))


@pytest.mark.parametrize(
    ("keyword", "call"),
    [
        ("fake", lambda: fidwitness.fid(REAL, [[[[1, 2], [3]]]])),
        ("fake", lambda: fidwitness.fid(REAL, torch.eye(4).to_sparse())),
        ("fakes", lambda: fidwitness.batch(REAL, 5)),
        ("pixel_range", lambda: fidwitness.fid(REAL, FAKE / 2550 + 0.4)),
        ("pixel_range", lambda: fidwitness.fid(REAL, FAKE.astype(np.uint16) * 2)),
        ("skip_unreadable", lambda: fidwitness.fid(REAL, truncated("d").parent)),
        ("crop", lambda: fidwitness.fid(REAL, FAKE, crop="32")),
        ("seed", lambda: fidwitness.fid(REAL, FAKE, seed=1.5)),
        ("dims", lambda: fidwitness.fid(REAL, FAKE, dims=100)),
        ("device", lambda: fidwitness.fid(REAL, FAKE, device="cuda:99")),
        ("weights", lambda: fidwitness.fid(REAL, FAKE, weights="absent.pth")),
        ("weights", lambda: fidwitness.fid(REAL, FAKE, encoder="inception-fid")),
        ("cache_dir", lambda: fidwitness.fid(REAL, FAKE, cache_dir=3)),
        ("witness", lambda: fidwitness.compare(REAL, FAKE, witness=["w2"])),
        ("out", lambda: fidwitness.compare(REAL, FAKE, out=True)),
        ("out", lambda: (Path("index.html").touch(), fidwitness.compare(REAL, FAKE, out="."))),
        ("max_fid", lambda: fidwitness.gate(REAL, FAKE)),
        ("min_recall", lambda: fidwitness.gate(REAL, FAKE, min_recall=60)),
        ("method", lambda: fidwitness.test(REAL, FAKE, method="t")),
        ("select", lambda: fidwitness.reweight(REAL, FAKE, select=99)),
        ("max_size", lambda: fidwitness.cache_prune(max_size="lots")),
        (
            "moments_only",
            lambda: fidwitness.stats(REAL, out="r.npz", thumbnails=True, moments_only=True),
        ),
    ],
)
def test_errors_name_the_keyword_and_no_flag(keyword, call):
    with pytest.raises(fidwitness.InputError) as caught:
        call()
    assert re.search(rf"\b{keyword}[=`:[]", str(caught.value)) and "--" not in str(caught.value)


def test_a_name_that_looks_like_a_flag_is_shown_as_it_is():
    os.mkdir("run--crop")
    with pytest.raises(fidwitness.InputError, match="run--crop: found no images"):
        fidwitness.fid(REAL, "run--crop")


@pytest.fixture
def turned():
    """Files that lie on their side, with an EXIF block that says so and is then cut short."""
    exif = Image.Exif()
    exif[0x0112], exif[0x0131] = 6, "a program with a long name"
    return save("turned", np.rot90(REAL, axes=(1, 2)), exif=exif.tobytes()[:-30])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pillow_images_are_turned_as_their_files_are(turned):
    opened = [Image.open(path) for path in sorted(turned.iterdir())]
    assert fidwitness.fid(REAL, opened).frechet_distance == 0
    assert np.array_equal(opened[0], np.rot90(REAL[0]))


def test_warnings_as_errors_cache_no_wrong_code(turned):
    with warnings.catch_warnings():
        warnings.filterwarnings("error", module="PIL")
        with pytest.raises(fidwitness.InputError, match="error of a warning"):
            fidwitness.fid(REAL, turned)
        warnings.simplefilter("ignore")
        assert fidwitness.fid(REAL, turned).frechet_distance < 1e-6
