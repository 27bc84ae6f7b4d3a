"""The page, used in a real Chromium as a person would use it."""

import ast
import io
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import Browser, Page, expect

from harness.browser import (
    card,
    choose,
    chromium,
    go,
    place_of,
    press,
    show_model,
    upload,
    visiting,
)
from harness.client import model_path
from harness.models import VECTOR, adder, write_folder, write_model
from harness.pictures import distance
from harness.places import EXAMPLES, IMAGES, MODELS, is_sanitized, program
from harness.process import Serve, Server, serving
from harness.protocol import Request
from harness.showroom import HOSTILE, write_showroom
from harness.waiting import PATIENCE

pytestmark = pytest.mark.skipif(is_sanitized(), reason="the release build is enough")

PHOTO = EXAMPLES / "product.jpg"
LANGUAGES = ["curl", "Python", "JavaScript"]


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    with chromium() as started:
        yield started


@pytest.fixture(scope="module")
def showroom(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    with serving(write_showroom(tmp_path_factory.mktemp("showroom"))) as server:
        yield server


@pytest.fixture
def page(browser: Browser, showroom: Server) -> Iterator[Page]:
    with visiting(browser, showroom, place_of("backdrop")) as opened:
        expect(opened.get_by_text("Drop a photo here")).to_be_visible()
        yield opened


def downloaded(page: Page) -> bytes:
    expect(page.locator("[aria-busy=true]")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    return download.value.path().read_bytes()


def edit(page: Page, old: str, new: str) -> None:
    editor = page.get_by_label("The request, as JSON")
    expect(editor).to_have_value(re.compile(re.escape(old)))
    editor.fill(editor.input_value().replace(old, new))


def run_snippet(page: Page, language: str, folder: Path, key: str = "") -> str:
    choose(page, language)
    code = page.get_by_label("Code for this call").text_content()
    assert code
    assert not key or key not in code
    if language == "JavaScript":
        command = [program("node"), "--input-type=module", "--eval", code]
    else:
        command = ["sh" if language == "curl" else sys.executable, "-c", code]
    env = {**os.environ, "API_KEY": key}
    return subprocess.check_output(command, cwd=folder, env=env, text=True, timeout=PATIENCE)


def test_models_show_their_state_versions_device_and_tensors(page: Page) -> None:
    expect(page.locator(".chips")).to_have_text(re.compile("Ready.*version 1.*cpu · 1 instance"))
    expect(card(page, "Inputs and outputs")).to_contain_text("imageFP32[1, 3, 512, 512]")
    page.get_by_role("link", name="broken Failed").click()
    expect(page.locator("#model")).to_contain_text("org.example:Sharpen is unknown")
    show_model(page, "adder")
    page.get_by_role("link", name="version 1").click()
    expect(card(page, "The same call")).to_contain_text("adder/versions/1/infer")
    press(page, "Send")
    expect(page.get_by_label("Values of output0")).to_have_text("1.5")
    go(page, "models/absent")
    expect(page.get_by_text("no model of this name")).to_be_visible()


def test_an_ensemble_takes_tensors_and_leads_to_its_steps(page: Page) -> None:
    show_model(page, "sums")
    expect(card(page, "The same call")).to_contain_text("sums/infer")
    press(page, "Send")
    expect(page.get_by_label("Values of output0")).to_have_text("4.5")
    page.locator(".chips").get_by_role("link", name="adder").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("adder")


def test_a_cutout_has_a_slider_options_timing_and_a_download(page: Page, showroom: Server) -> None:
    page.get_by_role("button", name="Try a sample").press("Enter")
    expect(page.get_by_role("button", name="Add photos")).to_be_focused()
    page.get_by_role("slider").press("Home")
    expect(page.locator(".after")).to_have_css("clip-path", "inset(0px 0px 0px 0%)")
    expect(card(page, "Time")).to_have_text(re.compile(r"Decode\d.*Queue\d.*Run\d.*Encode\d"))

    choose(page, "WebP")
    choose(page, "White")
    page.get_by_role("switch", name="Crop").press("Space")
    path = model_path("backdrop", "cutout?format=webp&crop=true&background=ffffff")
    direct = showroom.post(path, Request(PHOTO.read_bytes()))
    assert downloaded(page) == direct.body
    x = int(direct.headers["X-cropbox"].split(",")[0])
    left = page.get_by_alt_text("The result").evaluate("image => parseFloat(image.style.left)")
    assert left == pytest.approx(100 * x / Image.open(PHOTO).width, abs=0.1)


def test_photos_are_dropped_pasted_or_chosen_and_a_bad_one_is_explained(page: Page) -> None:
    for kind in ("drop", "paste"):
        page.evaluate(
            """async kind => {
                const data = new DataTransfer();
                data.items.add(new File([await (await fetch("page/product.jpg")).blob()], kind));
                document.dispatchEvent(kind === "drop" ? new DragEvent(kind, {dataTransfer: data})
                                           : new ClipboardEvent(kind, {clipboardData: data}));
            }""",
            kind,
        )
        expect(page.get_by_role("img", name=kind)).to_be_visible()
    upload(page, IMAGES / "text.jpg", IMAGES / "scene.bmp")
    expect(page.locator(".stage").get_by_role("alert")).to_contain_text(re.compile("HTTP 4"))
    press(page, "scene.bmp")
    assert Image.open(io.BytesIO(downloaded(page))).size == Image.open(IMAGES / "scene.bmp").size


def test_each_task_is_drawn_and_labels_stay_text(page: Page) -> None:
    press(page, "Try a sample")
    choose(page, "Segment")
    expect(page.get_by_alt_text("Its segments")).to_have_js_property("naturalWidth", 800)
    expect(card(page, "Share of the photo").get_by_role("listitem")).to_have_count(2)
    show_model(page, "classifier")
    expect(card(page, "Classes").locator(".label")).to_have_text([HOSTILE, "green", "blue"])
    show_model(page, "embedder")
    expect(page.get_by_text("3 dimensions ·")).to_be_visible()
    show_model(page, "detector")
    expect(page.locator(".box")).to_have_text([HOSTILE, "green"])
    place = page.locator(".box").first.evaluate(
        "({style: s}) => [s.left, s.top, s.width, s.height]"
    )
    assert place == ["25%", "12.5%", "50%", "50%"]
    page.get_by_label("Least score").fill("0.7")
    page.keyboard.press("Enter")
    expect(page.locator(".box")).to_have_count(1)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_masks_keypoints_and_turned_boxes_are_drawn(page, tmp_path):
    Image.new("RGB", (2000, 2000), "grey").save(tmp_path / "square.png")
    upload(page, tmp_path / "square.png")

    show_model(page, "yolo_segment")
    opacities = page.get_by_role("img", name="The objects' masks").evaluate(
        """canvas => [[0.4, 0.5], [0.6, 0.5], [0.2, 0.5], [0.4, 0.8]].map(([x, y]) => canvas
            .getContext("2d").getImageData(x * canvas.width, y * canvas.height, 1, 1).data[3])"""
    )
    assert opacities == [255, 0, 0, 0]

    show_model(page, "yolo_pose")
    expect(page.locator(".keypoint")).to_have_attribute("d", "M750 1000h0")

    show_model(page, "yolo_obb")
    extent = page.locator(".frame polygon").evaluate(
        "p => { const b = p.getBBox(); return [b.x, b.y, b.width, b.height] }"
    )
    assert extent == pytest.approx([750, 500, 500, 1000], abs=1)
    page.get_by_label("Only these classes").fill("unicorn")
    page.keyboard.press("Enter")
    expect(page.locator(".stage").get_by_role("alert")).to_contain_text("unicorn")


def test_depth_and_transformed_pictures_are_drawn(page, showroom):
    press(page, "Try a sample")
    for model, task in [("negative", "transform"), ("depth", "depth")]:
        show_model(page, model)
        expect(page.get_by_alt_text("The result")).to_have_js_property("naturalWidth", 800)
        direct = showroom.post(model_path(model, task), Request(PHOTO.read_bytes()))
        ours, wanted = (Image.open(io.BytesIO(file)) for file in (downloaded(page), direct.body))
        assert distance(ours, wanted) == 0
    ends = map(float, direct.headers["X-Depth-Range"].split(","))
    expect(page.locator(".scale")).to_have_text("".join(f"{end:.3g}" for end in ends))


def test_a_model_says_how_it_is_fed_and_what_is_guessed(page):
    expect(page.locator(".notice")).to_have_text(re.compile("is a toy.*inferd pull isnet"))
    show_model(page, "yolo_pose")
    expect(card(page, "How it is fed and read")).to_have_text(
        re.compile("Ultralytics pose.*linear")
    )
    expect(page.locator(".notice")).to_have_count(0)
    show_model(page, "luma_nchw")
    expect(page.locator(".notice")).to_have_text(re.compile("on a guess.*inferd.json"))
    expect(page.get_by_role("row", name=re.compile("^task"))).to_have_text("taskcutoutA guess")
    show_model(page, "heatmaps")
    expect(page.locator(".notice")).to_have_text(re.compile("only tensors.*heatmaps"))


def test_a_tensor_request_works_as_it_comes_and_can_be_edited(page: Page) -> None:
    show_model(page, "luma_nchw")
    choose(page, "Tensors")
    expect(page.get_by_text("[x] * n repeats x")).to_be_visible()
    press(page, "Send")
    expect(card(page, "Reply")).to_contain_text("and 3,896 more")
    show_model(page, "identity_int64")
    edit(page, '"data": [1]', f'"data": [{2**63 - 1}]')
    page.keyboard.press("Control+Enter")
    expect(page.get_by_label("Values of output0")).to_have_text(str(2**63 - 1))
    edit(page, "input0", "<b>x</b>")
    press(page, "Send")
    expect(card(page, "Reply").get_by_role("alert")).to_contain_text("<b>x</b>")


def test_the_snippets_make_the_same_call(page: Page, tmp_path: Path) -> None:
    show_model(page, "luma_nchw")
    upload(page, Path(shutil.copy(IMAGES / "reference.png", tmp_path / f"-{HOSTILE}.png")))
    choose(page, "JPEG")
    expected = downloaded(page)
    for language in LANGUAGES:
        run_snippet(page, language, tmp_path)
        assert (tmp_path / "cutout.jpeg").read_bytes() == expected, language
        (tmp_path / "cutout.jpeg").unlink()

    show_model(page, HOSTILE)
    text = 'it\'s "$(id)" `id` ${x} \\ / \n true [1] * 2 %s ü'
    edit(page, '"shape": [1]', '"shape": [2], "parameters": {"a": null, "b": true}')
    spelt = json.dumps(text, ensure_ascii=False).replace("/", "\\/")
    for old, new in [('["text"]', f"[{spelt}, {spelt}]"), (f", {spelt}]", "] * 2")]:
        edit(page, old, new)
        for language in LANGUAGES:
            printed = run_snippet(page, language, tmp_path)
            reply = ast.literal_eval(printed) if language == "Python" else json.loads(printed)
            assert reply["outputs"][0]["data"] == [text, text], language


def test_a_key_is_asked_for_and_kept(browser: Browser, serve: Serve, tmp_path: Path) -> None:
    key = "a-key-of-a-decent-length"
    (tmp_path / "keys").write_text(key)
    server = serve(MODELS / "identity_fp32", "--api-key-file", tmp_path / "keys", settle=False)
    server.wait_for_log("ready: 1 model")
    with visiting(browser, server) as page:
        field = page.get_by_role("dialog").get_by_label("API key", exact=True)
        expect(field).to_be_focused()
        field.fill("wrong")
        field.press("Enter")
        expect(page.get_by_text("did not accept that key")).to_be_visible()
        assert faults_of_access(page) == []
        press(page, "Cancel")
        expect(page.locator("#health")).to_have_text("Locked")
        press(page, "API key")
        field.fill(key)
        press(page, "Continue")
        expect(page.locator("#health")).to_have_text("1 model ready")
        page.reload()
        expect(card(page, "The same call")).to_contain_text("$API_KEY")
        for language in LANGUAGES:
            assert "output0" in run_snippet(page, language, tmp_path, key)


def test_live_follows_traffic_restarts_and_an_outage(
    browser: Browser, serve: Serve, tmp_path: Path
) -> None:
    server = serve(write_folder(tmp_path / HOSTILE, adder()))
    with visiting(browser, server, "live") as page:
        expect(page.get_by_text("No requests yet")).to_be_visible()
        expect(card(page, "Memory").locator(".big")).to_have_text(re.compile(r"\d MiB"))
        for inputs in (VECTOR, VECTOR, {}):
            server.infer(HOSTILE, inputs)
        server.runners()[0].kill()
        expect(page.get_by_role("cell")).to_contain_text([HOSTILE, "3", "1"])
        expect(card(page, "Latency").locator(".big")).to_have_text(re.compile(r"\d m?s"))
        expect(
            card(page, "Requests a second").get_by_label(re.compile("peak of .*[1-9]"))
        ).to_be_visible()
        expect(card(page, "Runner restarts").locator(".big")).to_have_text("1")
        assert server.stop() == 0
        expect(page.locator("#trouble")).to_contain_text("The server does not answer")


def test_percentiles_are_read_from_what_happened_between_two_readings(page: Page) -> None:
    def reading(fast: int, slow: int) -> str:
        buckets = {"0.01": fast, "0.02": fast + slow, "+Inf": fast + slow}
        return f'inferd_requests_total{{model="m"}} {fast + slow}\n' + "".join(
            f'inferd_request_duration_seconds_bucket{{model="m",le="{bound}"}} {count}\n'
            for bound, count in buckets.items()
        )

    script = """async texts => {
        const {parseMetrics, quantile, tallyBetween} = await import("./page/metrics.js");
        const tally = tallyBetween(...texts.map(parseMetrics));
        return [tally.requests, quantile(tally, 0.4), quantile(tally, 0.9)];
    }"""
    assert page.evaluate(script, [reading(0, 50), reading(8, 52)]) == [10, 5, 15]
    assert page.evaluate(script, [reading(0, 50), reading(8, 2)]) == [10, 5, 15]
    assert page.evaluate(script, [reading(8, 2), reading(8, 2)]) == [0, None, None]


def test_a_thousand_models_are_searched_and_left_unloaded(
    browser: Browser, serve: Serve, tmp_path: Path
) -> None:
    model = write_model(tmp_path / "m000.onnx", adder()).read_bytes()
    for number in range(1000):
        (tmp_path / f"m{number:03}.onnx").write_bytes(model)
    server = serve(tmp_path, "--model-control-mode", "on-demand")
    with visiting(browser, server) as page:
        links = page.locator("#model-list a")
        expect(links).to_have_count(50)
        press(page, "Show more")
        expect(links.nth(50)).to_be_focused()
        page.get_by_role("searchbox").fill("M987")
        expect(page.get_by_text("1 of 1,000 models")).to_be_visible()
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_role("heading", level=1)).to_have_text("m987")
        press(page, "Load it")
        expect(page.get_by_role("button", name="Send")).to_be_visible()
    assert [name for name, entry in server.index().items() if entry["state"] == "READY"] == ["m987"]


def faults_of_access(page: Page) -> list[str]:
    violations = Axe().run(page).response["violations"]
    return [f"{rule['id']}: {node['html']}" for rule in violations for node in rule["nodes"]]


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 340)])
def test_every_view_fits_and_is_accessible(
    browser: Browser, showroom: Server, scheme: str, width: int
) -> None:
    look = {"color_scheme": scheme, "viewport": {"width": width, "height": 800}}
    with visiting(browser, showroom, place_of("luma_nchw"), **look) as page:
        press(page, "Try a sample")
        for place, last_text in {
            place_of("luma_nchw"): "After",
            place_of("detector"): "2 objects ·",
            place_of("yolo_segment"): "1 object ·",
            place_of("depth"): "The model's values",
            place_of(HOSTILE): "Ctrl+Enter",
            place_of("broken"): "not being served",
            "live": "Busiest models",
            "doctor": "What to do",
        }.items():
            go(page, place)
            expect(page.get_by_text(last_text).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= width, place
            assert faults_of_access(page) == [], place
