"""The one protocol of a run, from its options and from what its sources already are."""

import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from fidwitness import protocol as protocols
from fidwitness.encoders import weights as weight_files
from fidwitness.encoders.catalogue import ENCODERS
from fidwitness.encoders.host import Host
from fidwitness.errors import InputError, WeightsUnavailable, option
from fidwitness.protocol import Protocol
from fidwitness.runtime.network import Network
from fidwitness.runtime.run import Run
from fidwitness.runtime.settings import Settings
from fidwitness.sources.decode import size_of
from fidwitness.sources.reference import ReferenceFile
from fidwitness.sources.source import Codes, Images, PeerMoments, Source, Unreadable, content
from fidwitness.store.cache import Cache


def agree(run: Run, sources: Sequence[Source], may_fall_back: bool) -> Network:
    """Settle the protocol, and find the weights if any source has images to encode.

    With `may_fall_back`, a run on images alone takes ImageNet's weights if FID's cannot be had.
    """
    settings, observer = run.settings, run.observer
    if settings.preset and not ENCODERS[settings.encoder or "inception-fid"].own_resize:
        settings = replace(settings, resize=settings.resize or protocols.RESIZE_OF[settings.preset])
    stored = next((source for source in sources if isinstance(source, ReferenceFile)), None)
    peers = [source for source in sources if isinstance(source, PeerMoments)]
    peer = max(peers, key=lambda source: source.adm, default=None)
    table = next((source for source in sources if isinstance(source, Codes)), None)
    has_images = any(source.images for source in sources)
    if stored:
        wanted = stored.header.protocol
        asked = _asked(settings, wanted)
        if asked != wanted:
            raise InputError(
                f"{stored.name}: this reference file was made another way than the options ask "
                f"({wanted.differences(asked)}). Leave those options out, or make the file again."
            )
        if peer and peer.adm and suits_moments(peer, wanted):
            _require_adms_resize(stored.name, peer.name, settings.resize, wanted)
    elif table:
        wanted = Protocol("codes", width=table.width)
    else:
        if settings.preset == "adm" and not settings.crop:
            settings = replace(settings, crop=_size_for_adm(sources))
        wanted = _from_options(settings, peer)
        if len(peers) == len(sources) and not has_images:
            wanted = _of_moments_alone(settings, wanted)

    weights = None
    if wanted.encoder in ENCODERS and (settings.weights or has_images):
        try:
            weights = weight_files.find(wanted.encoder, settings.weights, observer.notice)
        except WeightsUnavailable as error:
            if wanted.encoder != "inception-fid":
                raise
            if settings.encoder or stored or peer or not may_fall_back:
                again = " on images, or on statistics made with it" if stored or peer else ""
                raise WeightsUnavailable(
                    f"{error} Or use {option('encoder', 'inception-imagenet')}{again}; its "
                    "distance is not FID."
                ) from error
            observer.notice(
                f"{error} Going on with inception-imagenet, whose Fréchet distance is not FID and "
                "cannot be compared with published figures."
            )
            wanted = replace(wanted, encoder="inception-imagenet")
            weights = weight_files.find(wanted.encoder, None, observer.notice)
        wanted = replace(wanted, weights_sha256=weights.sha256, decoding=protocols.DECODING_RULES)
        if wanted.precision == "fast" and not stored:
            wanted = replace(wanted, number_type=_fast_number_type(settings.device, run.cache))
    return Network(run, wanted, weights)


def check(source: Source, protocol: Protocol) -> None:
    """Refuse a source whose codes or moments were not made by `protocol`."""
    if isinstance(source, ReferenceFile) and source.header.protocol != protocol:
        raise InputError(
            f"{source.name}: this reference file has another protocol than the rest of this run "
            f"({source.header.protocol.differences(protocol)}). Make it again with the same "
            f"options and weights, or pass the weights that made it with {option('weights')}."
        )
    if isinstance(source, Codes) and protocol != Protocol("codes", width=source.width):
        raise InputError(
            f"{source.name}: these codes are {source.width} wide with no record of their "
            f"encoder, and the other side's are {protocol.encoder}, {protocol.width} wide. "
            "Give both sides as codes of one width, or neither."
        )
    if source.images and protocol.encoder == "codes":
        raise InputError(
            f"{source.name}: images cannot be compared with codes of an unknown encoder. "
            f"Give both sides as codes (`stats` writes them with {option('codes')}), or neither."
        )
    if isinstance(source, PeerMoments) and not source.images:
        known = source.width in ENCODERS["inception-fid"].widths
        suitable = ("inception-fid", "unknown") if known else ("codes",)
        if protocol.encoder not in suitable or protocol.precision != "exact":
            raise InputError(
                f"{source.name}: a mu/sigma file has no record of how it was made, so it goes only "
                f"with exact inception-fid codes, and this run's are {protocol.precision} "
                f"{protocol.encoder}. Use those, or make the file with `fidwitness stats`."
            )
        if source.width != protocol.width:
            raise InputError(
                f"{source.name}: its moments are {source.width} wide, and the other "
                f"side's are {protocol.width}. Use the same {option('dims')} for both."
            )


def suits_moments(source: PeerMoments, protocol: Protocol) -> bool:
    """Whether the moments of an ADM reference are of the codes that `protocol` makes."""
    crop = None if protocol.crop_style == "adm" else protocol.crop
    made = protocol.encoder, protocol.precision, crop, protocol.width
    return made == ("inception-fid", "exact", None, source.width)


def _size_for_adm(sources: Sequence[Source]) -> int | None:
    """ADM crops the reals to the size of the samples. Return that, unless they have it already."""
    if not isinstance(real := sources[0], Images):
        return None
    reals, *others = (_first_sizes(each) for each in sources if isinstance(each, Images))
    for sizes in filter(None, [*others[:1], reals]):
        if len(sizes) == 1 and len(set(size := min(sizes))) == 1:
            return size[0] if reals - sizes else None
    if not reals:
        return None
    raise InputError(
        f"{real.name}: ADM crops images like these to the size of the samples. Give that size, "
        f"as in {option('crop', 256)}."
    )


def _first_sizes(images: Images) -> set[tuple[int, int]]:
    sizes = set()
    for _, item in images.items(range(min(32, len(images.names)))):
        with suppress(Unreadable):  # the loader will name it
            sizes.add(size_of(content(item)))
    return sizes


def _require_adms_resize(stored: str, adm: str, named: str | None, protocol: Protocol) -> None:
    if not named and protocol.resize != "tensorflow":
        raise InputError(
            f"{stored}: this reference file was resized as {protocol.resize} does, and the ADM "
            f"statistics in {adm} as tensorflow does. Make it again with "
            f"{option('resize', 'tensorflow')}."
        )


def _of_moments_alone(settings: Settings, protocol: Protocol) -> Protocol:
    """Only Inception's last layer is 2,048 wide. Moments of 768 are as likely a transformer's."""
    unknown = protocol.encoder == "inception-fid" and protocol.width != 2048 and not settings.dims
    return Protocol("unknown", width=protocol.width) if unknown else protocol


def _asked(settings: Settings, base: Protocol) -> Protocol:
    """Return `base` with every option that was given. Bare codes have none to set."""
    if base.encoder == "codes":
        return base
    given = {name: getattr(settings, name) for name in ("encoder", "resize", "crop", "precision")}
    given["width"] = settings.dims
    if settings.preset == "adm" and (settings.crop or base.crop):
        given["crop_style"] = "adm"
    return replace(base, **{name: value for name, value in given.items() if value is not None})


def _from_options(settings: Settings, peer: PeerMoments | None) -> Protocol:
    encoder = settings.encoder or "inception-fid"
    model = ENCODERS[encoder]
    width = model.widths[-1]
    if peer and encoder == "inception-fid":
        width = peer.width
        if width not in model.widths:
            return Protocol("codes", width=width)
    if settings.dims not in (None, *model.widths):
        widths = ", ".join(map(str, model.widths))
        raise InputError(f"{option('dims', settings.dims)}: {encoder} offers {widths}.")
    if model.own_resize and settings.resize:
        raise InputError(f"{option('resize')}: {encoder} has one way to resize. Leave it out.")
    preset = "tensorflow" if peer and peer.adm else "pytorch-fid"
    resize = model.own_resize.name if model.own_resize else preset
    # Two mu/sigma files need no weights, and are taken to come from the published ones.
    return _asked(settings, Protocol(encoder, protocols.FID_SHA256, resize, width=width))


def _fast_number_type(device: str, cache: Cache) -> str:
    """Ask torch once per machine, so that a repeat run need not import it."""

    def ask() -> str:
        from fidwitness.encoders import devices

        return devices.fast_number_type(devices.choose(device, Host()))

    gpus = os.environ.get("CUDA_VISIBLE_DEVICES"), os.path.exists("/dev/nvidiactl")
    return cache.get_or_compute("devices", (platform.node(), gpus, device), str, ask)
