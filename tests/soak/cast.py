"""Who takes part, and how often. The pauses keep the whole well under one core."""

from . import bystanders, hoarders, offenders, operators
from .actor import Role

CAST = [
    Role("small tensors", bystanders.small_tensor, 0.02),
    Role("large tensors", bystanders.large_tensor, 0.5),
    Role("strings", bystanders.strings, 0.2),
    Role("bursts of eight", bystanders.burst, 0.25),
    Role("requests beside crashes and hangs", bystanders.beside_offenders, 0.05),
    Role("requests across reloads", bystanders.across_reloads, 0.05),
    Role("bursts for a quantised model", bystanders.quantised_burst, 0.5),
    Role("requests across unmounts", bystanders.across_unmounts, 0.1),
    Role("slow clients", bystanders.slow_client, 0.2),
    Role("JPEG, PNG and WebP photos", bystanders.common_photo, 0.3),
    Role("photos for a decoder child", bystanders.rare_photo, 0.6),
    Role("several photos at once", bystanders.several_photos, 1),
    Role("tiled photos", bystanders.tiled_photo, 1),
    Role("health checks and scrapes", bystanders.monitor, 0.5),
    Role("bad tensors", offenders.bad_tensor, 0.2),
    Role("bad photos", offenders.bad_photo, 1),
    Role("disconnects", offenders.disconnect, 0.25),
    Role("stalled clients", offenders.stall, 1),
    Role("odd HTTP", offenders.odd_http, 0.25),
    Role("half-closes", offenders.half_close, 0.25),
    Role("foreign pages", offenders.foreign_page, 0.5),
    Role("stalled uploads", hoarders.stalled_uploads, 1),
    Role("slow readers", hoarders.slow_reader, 1),
    Role("requests in parts", hoarders.many_rows, 1),
    Role("impatient crowds", hoarders.impatient_crowd, 3),
    Role("abandoned photos", hoarders.abandoned_photos, 3),
    Role("padded photos", hoarders.padded_photo, 2),
    Role("endless runs", offenders.endless_run, 5),
    Role("fatal requests", offenders.fatal_request, 8),
    Role("killed runners", operators.kill_runner, 6),
    Role("reloads", operators.reload, 3),
    Role("unmounts", operators.unmount, 10),
]
