"""The default learner's wall time and memory, beside its peers in the same run.

python -m benchmarks.speed [SECTION ...]

Run it on a quiet Linux machine with two cores or more. It takes about a quarter of an hour.
"""

from benchmarks.harness import run
from benchmarks.speed.commands import features, startup
from benchmarks.speed.growth import growth
from benchmarks.speed.preparing import use_cores, warm_up
from benchmarks.speed.streams import pauses, streams
from benchmarks.speed.tables import everyday, large, svc, threads


def prepare(options):
    use_cores(options.threads)
    warm_up(options.rows(5000))


if __name__ == "__main__":
    sections = [everyday, large, svc, threads, streams, pauses, growth, features, startup]
    run(__doc__, sections, prepare=prepare, threads=1)
