from hypothesis import given
from hypothesis import strategies as st

from bot.chat.ui.cards import custom_id
from bot.chat.ui.tweak_panel import NONE, SAME, Tweaks, page_in, takes_background, tweak_panel
from bot.storage.models import Job
from nst_engine.spec.settings import BRUSH, Area, Classic, Colors, Crop, Quality, Settings, Skin

SETTINGS = st.builds(
    Settings,
    strength=st.integers(0, 100),
    brush=st.floats(BRUSH.low, BRUSH.high),
    crop=st.none() | st.sampled_from(Crop),
    classic=st.sampled_from([None, Classic()]),
    **{kind.__name__.lower(): st.sampled_from(kind) for kind in (Area, Colors, Quality, Skin)},
)


@given(SETTINGS, st.integers(0, 70))
def test_a_panel_fits_discords_limits_and_gives_back_what_it_was_drawn_with(settings, saved):
    presets = {"poppies": "Poppies", "great-wave": "Wave"} | {f"id:{each}": "Mine" for each in range(saved)}
    background = "great-wave" if takes_background(settings) else NONE
    tweaks = Tweaks(settings, "poppies", background)

    job = Job(id=2**63 - 1, kind="stylize", credits=[{}], settings={"seed": 0, "size": 64})

    *menus, (paint, _) = tweak_panel(job, True, tweaks, presets).rows

    chosen = {menu.arguments[-1]: menu.chosen for menu in menus}
    assert Tweaks.read({"classic": settings.classic}, paint.arguments[-1], chosen) == tweaks
    pages = [tweak_panel(job, True, tweaks, presets, page).rows[0] for page in range(4)]
    assert {value for menu in pages for value in menu.labels if not page_in(value)} == {SAME, *presets}
    assert {menu.chosen for menu in pages} == {"poppies"}
    assert all(
        len(menu.labels) <= 25 and len(custom_id(menu.action, *menu.arguments)) <= 100 for menu in menus
    )
