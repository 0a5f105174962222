import subprocess
import sys
import zipfile
from pathlib import Path

from tests.end_to_end.steps import finished, quick_job
from tests.host import IN_MINIATURE, hosting

ROOT = Path(__file__).parent.parent


async def test_a_wheel_serves_outside_the_checkout_with_its_migrations_and_presets(tmp_path, weights):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    async with hosting(tmp_path) as host:
        host.program = IN_MINIATURE
        await host.start(PYTHONPATH=str(tmp_path / "site"), PYTHONDONTWRITEBYTECODE="")
        message = await quick_job(host.discord.user("alice"), preset="poppies")
        await message.until(finished)

    # Python leaves compiled files beside whatever it ran, which shows that this was not the checkout.
    assert list((tmp_path / "site/bot/_migrations/versions/__pycache__").iterdir())
    assert list((tmp_path / "site/nst_engine/__pycache__").glob("engine.*"))
