"""What the bot counts, for Prometheus."""

from prometheus_client import Counter, Gauge, Histogram

SECONDS = (0.25, 0.5, 1, 2, 5, 10, 20, 40, 90, 180, 600, 1800)

DEPTH = Gauge("impasto_queue_depth", "Jobs that have not ended", ["state"])
ENGINES = Gauge("impasto_engines_ready", "Engines that are loaded")
PAUSED = Gauge("impasto_paused", "1 while the owner has paused painting")
WAITS = Histogram("impasto_wait_seconds", "From being queued to being started", buckets=SECONDS)
RENDERS = Histogram(
    "impasto_render_seconds", "The engine's time for a finished job", ["kind"], buckets=SECONDS
)
JOBS = Counter("impasto_jobs", "Jobs that have ended: done, failed or cancelled", ["outcome"])
ENGINES_LOST = Counter("impasto_engines_lost", "Engines that died or hung")
DELIVERIES = Counter(
    "impasto_deliveries", "Outcomes delivered, or kept for later, and tries repeated", ["outcome"]
)

for outcome in ("done", "failed", "cancelled"):  # A rate needs its series to be there from the start.
    JOBS.labels(outcome)
for outcome in ("delivered", "kept", "retried"):
    DELIVERIES.labels(outcome)
