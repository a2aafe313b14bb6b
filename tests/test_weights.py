"""The name FID, the download, and weights that cannot be had."""

import hashlib
import http.server
import os
import pickle
import shutil
import socket
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import torch

from fidwitness import protocol
from fidwitness.encoders import download
from fidwitness.encoders.weights import FID_FILE
from fidwitness.store import torch_files
from tests.support import codes_of, pictures, program, save

pytestmark = pytest.mark.usefixtures("shallow")


@pytest.fixture
def sides(monkeypatch):
    monkeypatch.delenv("FIDWITNESS_ENCODER")
    return save("real", pictures(4)), save("fake", pictures(4, seed=1))


@pytest.fixture
def published(stand_in, monkeypatch):
    """Make the stand-in count as the published FID weights."""
    monkeypatch.setattr(protocol, "FID_SHA256", hashlib.sha256(stand_in.read_bytes()).hexdigest())
    return stand_in.read_bytes()


@pytest.fixture
def serve(monkeypatch):
    """Serve the given bytes on loopback as the weights, promising `length` of them.

    Each of the `breaks` ends one answer at a byte, after seconds of silence.
    """
    answer, requests = {}, []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(wanted := self.headers["Range"])
            start = int(wanted[6:-1]) if wanted and answer["ranges"] else 0
            end, silence = next(answer["breaks"], (None, 0))
            self.send_response(206 if start else answer["status"])
            self.send_header("Content-Length", answer["length"] - start)
            self.end_headers()
            self.wfile.write(answer["data"][start:end])
            time.sleep(silence)

        def log_message(self, *arguments):
            pass

    def set_answer(data, length=None, status=200, breaks=(), ranges=False):
        answer.update(data=data, length=length or len(data), status=status)
        answer.update(breaks=iter(breaks), ranges=ranges)
        return requests

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        monkeypatch.setenv("FIDWITNESS_WEIGHTS_URL", f"http://127.0.0.1:{server.server_port}/w.pth")
        yield set_answer
        server.shutdown()


def hub_files():
    return [path.name for path in Path("torch").rglob("*") if path.is_file()]


def test_the_weights_download_once_into_torchs_hub(cli, sides, published, serve):
    requests = serve(published)
    result = cli("fid", *sides, "--dims", 2048, "--json").json
    assert result["fid"] == result["frechet_distance"] > 0
    assert cli("fid", *sides, "--dims", 2048).out.startswith("FID:  ")
    assert (hub_files(), len(requests)) == ([FID_FILE], 1)


def test_an_earlier_layer_keeps_pytorch_fids_line_but_is_not_fid(cli, sides, published, serve):
    serve(published)
    outcome = cli("fid", *sides, "--dims", 64)
    assert outcome.out.startswith("FID:  ") and "not the FID that papers report" in outcome.err
    assert cli("fid", *sides, "--dims", 64, "--json").json["fid"] is None
    assert "FID" not in cli("compare", *sides, "--dims", 64).out


@pytest.mark.parametrize("ranges", [True, False])
def test_a_download_outlasts_a_stall_and_a_cut(cli, sides, published, serve, ranges):
    requests = serve(published, breaks=[(3_000_000, 6), (9_000_000, 0)], ranges=ranges)
    assert cli("fid", *sides).code == 0
    assert hub_files() == [FID_FILE]
    assert requests == [None, "bytes=3000000-", "bytes=9000000-"]


def test_a_host_that_never_answers_is_asked_once(cli, sides, monkeypatch):
    monkeypatch.setattr(download, "PATIENCE", (0.2, 0.2, 0.2))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setenv("FIDWITNESS_WEIGHTS_URL", f"http://127.0.0.1:{silent.getsockname()[1]}")
        cli("fid", *sides).refused("timed out", "--weights")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()


@pytest.mark.parametrize("fault", ["cut short", "altered", "missing"])
def test_a_bad_download_is_refused_and_not_kept(cli, sides, published, serve, fault):
    serve(
        *{
            "cut short": (published[:9999], len(published)),
            "altered": (b"<html>Sign in</html>",),
            "missing": (b"no", None, 404),
        }[fault]
    )
    cli("fid", *sides).refused("w.pth", "--weights", "--encoder inception-imagenet")
    assert hub_files() == []


def test_other_weights_never_earn_the_name(cli, sides, stand_in):
    assert cli("fid", *sides, "--weights", stand_in).out.startswith(
        "Frechet distance (inception-fid):  "
    )
    assert cli("fid", *sides, "--weights", stand_in, "--json").json["fid"] is None
    assert "FID" not in cli("compare", *sides, "--weights", stand_in).out


def test_a_damaged_file_in_the_hub_is_named_and_left_alone(cli, sides):
    path = Path("torch/hub/checkpoints", FID_FILE)
    path.parent.mkdir(parents=True)
    path.write_bytes(b"half")
    cli("fid", *sides).refused(FID_FILE, "SHA-256", "Delete it")
    assert path.read_bytes() == b"half"


def test_only_commands_that_explain_go_on_without_the_fid_weights(cli, sides):
    many = save("a", pictures(20)), save("b", pictures(20, seed=1))
    for command in (["compare"], ["batch"], ["test"], ["reweight", "--out", "w.csv"]):
        outcome = cli(*command, *many, "--json")
        assert outcome.json["protocol"]["encoder"] == "inception-imagenet"
        assert outcome.err.count("Going on with inception-imagenet") == 1
    np.savez("peer.npz", mu=np.zeros(64), sigma=np.eye(64))
    for arguments in (
        ["fid", *sides],
        ["gate", *sides, "--max-fid", 9],
        ["stats", "real", "--out", "r.npz"],
        ["compare", *sides, "--encoder", "inception-fid"],
    ):
        cli(*arguments).refused("--weights", "--encoder inception-imagenet")
    cli("compare", "peer.npz", "fake").refused("--weights")


def test_hugging_face_out_of_reach(sides, closed_port, tmp_path):
    environment = os.environ | {
        "HF_ENDPOINT": closed_port,
        "HF_HOME": str(tmp_path / "hf"),
        "HF_HUB_CACHE": str(tmp_path / "hf"),
    }
    outcome = program("compare", *sides, env=environment, timeout=60)
    assert outcome.returncode == 2
    assert "timm/inception_v3.tv_in1k" in outcome.stderr and "Traceback" not in outcome.stderr


@pytest.fixture
def hub_cache(tmp_path, monkeypatch, closed_port):
    """An empty Hugging Face cache, and no way to fill it."""
    from huggingface_hub import constants

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    return tmp_path / "hub"


@pytest.mark.parametrize("healthy", [True, False])
def test_a_copy_from_hugging_face_is_judged_by_its_pinned_hash(
    cli, imagenet_weights, hub_cache, healthy
):
    """Through Xet, a blob's name is not its SHA-256. Without symbolic links it has no such name."""
    model = hub_cache / "models--timm--inception_v3.tv_in1k"
    revision = Path(imagenet_weights).parent
    file = model / "snapshots" / revision.name / "model.safetensors"
    file.parent.mkdir(parents=True), (model / "refs").mkdir()
    (model / "refs/main").write_text(revision.name)
    folder = save("d", pictures(2))
    if healthy:
        file.symlink_to(shutil.copy(imagenet_weights, hub_cache / ("0" * 64)))
        assert cli("fid", folder, folder).code == 0
    else:
        file.write_bytes(Path(imagenet_weights).read_bytes()[:-4] + bytes(4))
        cli("fid", folder, folder).refused(file, "damaged", "Delete it")


def test_transformers_is_asked_for_before_the_download(cli, sides, hub_cache, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    cli("fid", *sides, "--encoder", "dinov2-large", "--dims", 1024).refused("transformers package")


def test_both_of_torchs_file_formats_load(cli, sides, stand_in):
    torch.save(
        torch.load(stand_in, weights_only=True), "old.pth", _use_new_zipfile_serialization=False
    )
    assert np.array_equal(
        *(codes_of(cli, "real", "--weights", path) for path in (stand_in, "old.pth"))
    )


class Payload:
    def __reduce__(self):
        return Path.touch, (Path("ran").absolute(),)


def test_the_old_format_repacks_for_a_torch_that_refuses_it():
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4).half())
    state = model.state_dict()
    state["view"], state["long"] = state["0.weight"][1:, 2], torch.arange(300)
    torch.save(state, "old.pth", _use_new_zipfile_serialization=False)
    loaded = torch.load(torch_files.as_zip(Path("old.pth")), weights_only=True)
    torch.testing.assert_close(loaded, state, rtol=0, atol=0)
    Path("old.pth").write_bytes(Path("old.pth").read_bytes()[:-1])
    with pytest.raises(EOFError):
        torch_files.as_zip(Path("old.pth"))


def test_unusable_weights(cli, sides, stand_in, imagenet_weights):
    Path("cut.pth").write_bytes(stand_in.read_bytes()[:100_000])
    Path("code.pth").write_bytes(pickle.dumps(Payload(), protocol=2))
    shutil.copy(imagenet_weights, "other.safetensors")
    cli("fid", *sides, "--weights", "absent.pth").refused("absent.pth", "no such weights file")
    cli("fid", *sides, "--weights", "cut.pth").refused("cut.pth", "damaged", "download it again")
    cli("fid", *sides, "--weights", "code.pth").refused("code.pth")
    cli("fid", *sides, "--weights", "other.safetensors").refused(
        "other.safetensors", "do not fit", "--encoder"
    )
    assert not Path("ran").exists()


@pytest.mark.parametrize("device", ["cuda:99", "tpu", "meta"])
def test_no_such_device(cli, device):
    cli("stats", save("real", pictures(2)), "--out", "r.npz", "--device", device).refused(
        device, "--device cpu"
    )
