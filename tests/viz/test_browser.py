"""The page, and the geometry of the SVG, in headless Chromium."""

import shutil
from itertools import combinations

import pytest

import viz
from tinygrad_ffn import Value, grad, xor

from .pictures import AWKWARD_LABELS, awkward, network_loss, nodes_of, parsed, xor_loss

_RECTANGLES = """all => all.map(e => e.getBoundingClientRect()).map(r => [r.left, r.top, r.right, r.bottom])"""
_VISIBLE = """all => all.map(g => [...g.querySelectorAll('text')]
    .filter(t => getComputedStyle(t).visibility == 'visible').map(t => t.textContent).filter(t => t.trim()))"""


@pytest.fixture(scope="module")
def tab():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs playwright, from the extra dev")
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if program is None:
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program).new_page(offline=True, has_touch=True)


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a picture offline. The test fails if the page raises an error or asks for any other file."""

    def visit(root, detail="auto", name="page.html", **options):
        tab.goto(viz.render(root, tmp_path / name, detail, **options).as_uri())
        return tab

    trouble = []
    tab.on("pageerror", lambda error: trouble.append(error))
    tab.on("request", lambda request: request.is_navigation_request() or trouble.append(request.url))
    tab.set_viewport_size({"width": 1600, "height": 900})
    yield visit
    assert trouble == []


def rectangles(page, selector=".node > :first-child"):
    return page.eval_on_selector_all(selector, _RECTANGLES)


def boxes(page):
    return page.eval_on_selector_all(".node", _VISIBLE)


def step(page):
    return int(page.inner_text("#counter").split("/")[0])


def within(inner, outer):
    return all(outer[k] <= inner[k] and inner[k + 2] <= outer[k + 2] for k in (0, 1))


def second_derivative():
    x = Value(0.3, "x")
    return grad((x * x).tanh() / (x - 2), [x])[0]


@pytest.mark.parametrize(
    ("root", "detail"),
    [
        (xor_loss, "scalar"),
        (xor_loss, "neuron"),
        (awkward, "scalar"),
        (second_derivative, "scalar"),
        (lambda: network_loss(3, [4, 3], 3), "neuron"),
        (lambda: network_loss(8, [8] * 12, 3), "layer"),
    ],
)
def test_text_fits_its_box_and_no_label_lies_on_another_or_on_a_box(visit, root, detail):
    page = visit(root(), detail, "picture.svg")
    outlines = rectangles(page, ".node > :nth-child(2)")
    for outline, lines in zip(
        outlines,
        page.eval_on_selector_all(".node", f"all => all.map(g => ({_RECTANGLES})([...g.querySelectorAll('text')]))"),
    ):
        assert all(within(line, outline) for line in lines)
    things = outlines + rectangles(page, ".edge text, .cluster text, .graph > text")
    for a, b in combinations(things, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]
    assert all(within(thing, rectangles(page, "svg")[0]) for thing in things)


def test_the_page_steps_forward_then_back_along_one_edge_at_a_time_and_never_moves(visit):
    page = visit(xor_loss(), "scalar")
    walk = page.evaluate(f"""() => Array.from({{length: 59}}, () => {{
        const all = s => [...document.querySelectorAll(s)], texts = s => all(s).map(e => e.textContent);
        const now = [texts('#phase')[0], all('.edge.lit').map(e => e.id), texts('#terms b'), texts('.lit .sum'),
                     ({_RECTANGLES})(all('.node > :first-child'))];
        document.getElementById('next').click();
        return now;
    }})""")
    assert [phase for phase, *_ in walk] == ["Forward"] * 19 + ["Backward"] * 40
    assert all(places == walk[0][-1] for *_, places in walk)
    assert sorted(lit for _, lit, *_ in walk[20:]) == sorted([f"e{e}"] for e in range(39))
    for _, _, (upstream, _, local, _, product, _, total), (shown,), _ in walk[20:]:
        assert parsed(upstream) * parsed(local.strip("()")) == pytest.approx(parsed(product), rel=0.015)
        assert parsed(total) == parsed(shown)


@pytest.mark.parametrize("detail", ["scalar", "neuron"])
def test_the_last_frame_equals_the_engines_gradients(visit, detail):
    loss = xor.hand_built().loss((1, 1), -1)
    page = visit(loss, detail)
    assert not any("∂" in line for lines in boxes(page) for line in lines)
    page.keyboard.press("End")
    loss.backward()
    shown = sorted(parsed(line) for lines in boxes(page) for line in lines if "∂" in line)
    assert shown == sorted(float(f"{n.grad:.3g}") for n in nodes_of(loss) if n.label or detail == "scalar")


def test_values_appear_as_they_are_computed_and_vanish_on_the_way_back(visit):
    page = visit(Value(2, "a").exp())
    assert boxes(page) == [["a", "2"], ["exp(a)"]]
    page.keyboard.press("ArrowRight")
    assert boxes(page) == [["a", "2"], ["exp(a)", "7.39"]]
    assert page.locator("#terms b").all_inner_texts() == ["exp(2)", "=", "7.39"]
    page.keyboard.press("ArrowLeft")
    assert boxes(page) == [["a", "2"], ["exp(a)"]]


def test_buttons_keys_slider_and_play_all_step(visit):
    page = visit(xor_loss(), "layer")
    for button, reached in [("previous", 1), ("next", 2), ("last", 8), ("next", 8), ("previous", 7), ("first", 1)]:
        page.click(f"#{button}")
        assert step(page) == reached
    page.fill("#slider", "3")
    page.keyboard.press("ArrowRight")  # one step, though the slider has the focus
    assert step(page) == 5
    page.clock.install()
    page.click("#play")
    page.keyboard.press("Space")  # pauses, though the button has the focus
    page.clock.run_for(9000)
    assert step(page) == 6
    page.keyboard.press("Space")
    page.clock.run_for(9000)
    assert (step(page), page.inner_text("#play")) == (8, "Play")


def test_the_picture_pans_zooms_and_fits_again(visit):
    page = visit(xor_loss())
    left, top, right, bottom = start = rectangles(page)[0]
    page.mouse.move(800, 400)
    page.mouse.down()
    page.mouse.move(850, 430)
    page.mouse.up()
    assert rectangles(page)[0] == pytest.approx([left + 50, top + 30, right + 50, bottom + 30], abs=0.1)
    page.click("#in")
    zoomed = rectangles(page)[0]
    assert zoomed[2] - zoomed[0] == pytest.approx(1.4 * (right - left), rel=1e-3)
    page.dispatch_event("#stage", "wheel", {"deltaY": 200, "clientX": 800, "clientY": 400})
    assert rectangles(page)[0][2] - rectangles(page)[0][0] < right - left
    page.click("#fit")
    assert rectangles(page)[0] == pytest.approx(start, abs=0.1)


def test_a_pinch_zooms_and_the_view_then_follows_the_steps(visit):
    page = visit(xor_loss())
    page.set_viewport_size({"width": 390, "height": 800})
    before, touch = rectangles(page)[0], page.context.new_cdp_session(page)
    for kind, spread in [("touchStart", 30), ("touchMove", 60), ("touchMove", 120), ("touchEnd", 0)]:
        fingers = [{"x": 195 + side * spread, "y": 300} for side in (-1, 1) if spread]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function(f"({_RECTANGLES})([n0]).every(r => r[2] - r[0] > {3 * (before[2] - before[0])})")
    for index in ("18", "58"):
        page.fill("#slider", index)
        assert within(rectangles(page, ".node.lit")[0], rectangles(page, "#stage")[0])


@pytest.mark.parametrize(("width", "height"), [(360, 640), (800, 370), (1920, 1080)])
def test_the_page_fits_a_phone_and_a_projector(visit, width, height):
    page = visit(xor_loss())
    page.set_viewport_size({"width": width, "height": height})
    page.fill("#slider", "43")  # a step with a running sum, the longest kind
    assert all(within(r, [0, 0, width, height]) for r in rectangles(page, "button, #slider, .node, #legend"))
    assert all(within(r, rectangles(page, "#explanation")[0]) for r in rectangles(page, "#terms > :not(:nth-child(6))"))


def test_labels_come_out_as_typed_in_the_page(visit):
    page = visit(awkward(), "scalar")
    assert sorted(lines[0] for lines in boxes(page) if lines[0] in AWKWARD_LABELS) == sorted(AWKWARD_LABELS)
    assert "</title><i>" in page.title()
    titles = page.evaluate("steps.map((_, k) => (show(k), document.getElementById('title').textContent))")
    assert all(any(title.endswith(f" to {label}") for title in titles) for label in AWKWARD_LABELS)


def test_a_page_without_gradients_has_the_forward_pass_only(visit):
    page = visit(Value(2, "a").exp(), gradients=False)
    page.keyboard.press("End")
    assert (step(page), boxes(page)) == (2, [["a", "2"], ["exp(a)", "7.39"]])
