"""How much a render slows beside other busy programs: `python -m benchmarks.contention`.

It runs at the priority of the bot's engines, beside none, one and then more programs that each fill a core.
"""

import os
import subprocess
import sys
import time

from bot.engines.worker import give_way
from nst_engine import Engine, Quality
from nst_engine.spec.built_in import trial_request


def main() -> None:
    # They start first, so as not to inherit the lower priority, and each waits for a line before it spins.
    command = [sys.executable, "-c", "input()\nwhile True: pass"]
    others = [subprocess.Popen(command, stdin=subprocess.PIPE) for _ in range(os.process_cpu_count() or 1)]
    try:
        give_way()
        engine, request = Engine("cpu"), trial_request(Quality.DRAFT, 384)
        engine.render(request)
        print("| Busy programs | Seconds | Cores that the engine got | Core-seconds |\n" + "|---" * 4 + "|")
        for count, other in enumerate([None, *others]):
            if other and other.stdin:
                other.stdin.write(b"\n")
                other.stdin.close()
            started = time.process_time()
            seconds = engine.render(request).seconds
            work = time.process_time() - started
            print(f"| {count} | {seconds:.1f} | {work / seconds:.2f} | {work:.1f} |", flush=True)
    finally:
        for other in others:
            other.kill()


if __name__ == "__main__":
    main()
