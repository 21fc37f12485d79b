"""Uses the page of `make web` in headless Chromium, and compares its results with the desktop's.

.ci/checks/web.py [SITE]
"""

import base64
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from playwright.sync_api import Browser, Page, expect, sync_playwright

DATA, SHARED = Path(os.environ["DATA"]), Path(os.environ["SHARED"])
SITE = Path(sys.argv[1] if len(sys.argv) > 1 else "build/web/site").resolve()
SONG = DATA / "emotify/rock/rock_001.ogg"
MARKUP = '<img src=x onerror="alert(1)"><b>&amp;$& ' + "W" * 40
TOLERANCE = 1e-4

# Keeps the engine's records, which have more digits than the page shows.
TAP = """
window.records = [];
window.Worker = class extends Worker {
  constructor(...given) {
    super(...given);
    this.addEventListener("message", ({data}) => records.push(...(data.reply?.records ?? [])));
  }
};"""
DROP = """(zone, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(text), (c) => c.charCodeAt(0))], name));
  zone.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
}"""

served: list[str] = []
withheld: set[str] = set()  # These fail, once `may_fail` is set.
may_fail = threading.Event()


class Handler(SimpleHTTPRequestHandler):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments, directory=str(SITE))

    def do_GET(self) -> None:
        served.append(self.path[1:] or "index.html")
        if self.path[1:] in withheld:
            may_fail.wait()
            self.send_error(503)
        else:
            super().do_GET()

    def log_message(self, *_: Any) -> None:
        pass


def neuma(*words: str | Path) -> list[dict[str, Any]]:
    output = subprocess.check_output(["./neuma", *words, "--json", "--threads", "1"])
    return [json.loads(line) for line in output.splitlines()]


def ffmpeg(*words: str | Path) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *words], check=True)


def models_fetched() -> list[str]:
    return [Path(path).stem for path in served if path.startswith("models/")]


def assert_close(what: str, page: dict[Any, float], desktop: dict[Any, float]) -> None:
    assert page.keys() == desktop.keys(), (what, page, desktop)
    worst = max(abs(page[key] - desktop[key]) for key in desktop)
    print(f"{what}: {len(page)} values, at most {worst:.1e} from the desktop's")
    assert worst <= TOLERANCE


@contextmanager
def visit(browser: Browser, url: str, script: str = "", **device: Any) -> Iterator[Page]:
    """A new visitor, who must meet no error and no dialog, and reach no other site."""
    served.clear()
    context = browser.new_context(reduced_motion="reduce", **device)
    context.set_default_timeout(300_000)
    context.add_init_script(TAP + script)
    urls: list[str] = []
    faults: list[str] = []
    context.on("request", lambda request: urls.append(request.url))
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: faults.append(line.text) if line.type == "error" else None)
    page.goto(url)
    expect(page.locator("main:not([inert]), #unusable:not(:empty)")).to_have_count(1)
    yield page
    assert all(re.search("status of 503|data:,", fault) for fault in faults), faults  # Ours.
    own = (url.removesuffix("index.html"), f"blob:{url}", "data:")  # The last: a player's icons.
    assert all(each.startswith(own) for each in urls), urls
    assert page.locator("main img, main b:not(h2 b)").count() == 0
    context.close()


def outcome(page: Page, job: str) -> str:
    """Waits for a job's end, and gives its error or else its last words."""
    expect(page.locator(f"#{job}-job .stop")).to_be_hidden()
    error, stage = (page.inner_text(f"#{job}-job {part}") for part in (".error", ".stage"))
    return error or stage


def assert_says(page: Page, job: str, words: str) -> None:
    said = outcome(page, job)
    assert words in said, said


def assert_fits(page: Page) -> None:
    """Nothing sticks out of a phone's screen, and each chart has two titled axes."""
    size = page.viewport_size
    assert size is not None
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for chart in page.locator(".chart:visible").all():
        expect(chart.locator("text.title")).to_have_text([re.compile(r"\w")] * 2)
        assert "NaN" not in chart.inner_html()
    page.set_viewport_size(size)


def assert_plays(page: Page, player: str) -> None:
    page.locator(player).evaluate("(audio) => audio.play().then(() => audio.pause())")


def drop(page: Page, zone: str, name: str, path: Path) -> None:
    page.locator(zone).evaluate(DROP, [name, base64.b64encode(path.read_bytes()).decode()])


def download(page: Page, link: str, work: Path) -> Path:
    with page.expect_download() as event:
        page.press(link, "Enter")
    path = work / f"download{Path(event.value.suggested_filename).suffix}"
    event.value.save_as(path)
    return path


def record_with(page: Page, key: str) -> dict[str, Any]:
    return dict(page.evaluate("(key) => records.findLast((record) => key in record)", key))


def shown_scores(page: Page, bars: str) -> dict[str, float]:
    read = "(rows) => rows.map((row) => [row.firstChild.textContent, row.control.value])"
    return dict(page.locator(f"{bars} label").evaluate_all(read))


def shown_confusion(page: Page) -> list[list[int]]:
    expect(page.locator(".confusion .title")).to_have_text(["Predicted genre", "True genre"])
    rows = page.locator(".confusion tbody tr").all()
    return [[int(cell) for cell in row.locator("td").all_inner_texts()] for row in rows]


def tab_to(page: Page, target: str) -> None:
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.locator(f"{target}:focus").count():
            return
    raise AssertionError(f"Tab does not reach {target}")


def press(page: Page, keys: str) -> None:
    for key in keys.split():
        page.keyboard.press(key)


def notes_of(path: Path, channel: int | None = None) -> list[tuple[float, float, int]]:
    notes = [note for note in neuma("notes", path) if channel in (None, note["channel"])]
    return [(round(note["start"], 3), round(note["end"], 3), note["pitch"]) for note in notes]


def by_keyboard(page: Page, work: Path) -> None:
    """All three jobs with what the page brings, and the stop button."""
    tab_to(page, "#train-start")
    press(page, "Enter")
    assert_says(page, "train", "Trained")
    size = sum((SITE / path).stat().st_size for path in served)
    print(f"{size:,} bytes to the end of the first training")
    assert size < 3_000_000 and "neuma.wasm" in served and models_fetched() == []
    confusion = shown_confusion(page)
    assert sum(map(sum, confusion)) == 18 and sum(confusion[n][n] for n in range(3)) >= 16
    assert "synthetic" in page.inner_text("#test-score")
    tab_to(page, "#matrices input")
    press(page, "ArrowRight")
    expect(page.locator("#matrix-name")).to_have_text("ballad: synthetic_2.wav")
    expect(page.locator("#matrix rect")).to_have_count(24 * 32)

    tab_to(page, "#song-synthetic")
    press(page, "Enter")
    assert_says(page, "song", "BPM")
    assert page.inner_text("#own-label").startswith("The network that you trained says house")
    expect(page.locator("#song-is-synthetic")).to_be_visible()
    assert sorted(models_fetched()) == ["beats", "genre"]

    tab_to(page, "#clear")
    press(page, "Enter Tab Space ArrowRight ArrowRight ArrowUp ArrowUp Space Shift+ArrowRight")
    expect(page.locator("#grid-said")).to_have_text(re.compile("has A4 for 3 eighths"))
    press(page, "PageDown ArrowDown ArrowDown Enter End Space Control+z")
    tab_to(page, "#harmonize")
    press(page, "Enter")
    assert_says(page, "tune", "harmonized")
    assert_plays(page, "#music-player")
    soprano = notes_of(download(page, "#save-midi", work), 1)
    assert soprano == [(0, 0.6, 67), (0.6, 1.5, 69), (3, 3.6, 67)], soprano
    assert "chorale" in models_fetched() and not {"bars", "pianist"} & set(models_fetched())
    assert_fits(page)

    tab_to(page, "#epochs")
    page.keyboard.type("10000")
    tab_to(page, "#train-start")
    press(page, "Enter")
    expect(page.locator("#curve .curve")).to_have_count(2)  # The new one grows beside the first.
    (worker,) = page.workers
    with worker.expect_event("close"):
        press(page, "Tab Enter")
        expect(page.locator("#train-job .stage")).to_have_text("Stopped.")
    expect(page.locator("#train-start")).to_be_focused()
    expect(page.locator("#runs tr")).to_have_count(1)


def own_tracks(page: Page, work: Path) -> None:
    """A real set gives the desktop's model. A JavaScript object would reorder its labels."""
    page.check("#use-own")
    page.click("#train-start")
    assert_says(page, "train", "two genres or more; found none")
    drop(page, ".genre >> nth=0", "one.ogg", SONG)
    page.click("#train-start")
    assert_says(page, "train", "two genres or more; found one")
    page.click(".genre >> nth=0 >> button")

    music = work / "music"
    labels = {"2000": "house", "90": "jungle", MARKUP: "ambient"}
    for count, (label, genre) in enumerate(labels.items()):
        (music / label).mkdir(parents=True)
        for n, clip in enumerate(sorted((DATA / "ishkur" / genre).iterdir())[: 5 + 3 * count]):
            shutil.copy(clip, music / label / f"{MARKUP} {n}.ogg")
    model = work / "desktop.safetensors"
    flags = "--units 30 --rate 0.03 --epochs 60".split()
    (desktop,) = neuma("train", "genre-mlp", music, *flags, "-o", model)
    (music / "90" / f"{MARKUP}.wav").write_text("This is no sound.")

    page.set_input_files("#folders", music)
    expect(page.locator(".genre .count")).to_have_count(3)
    page.select_option("#units", "30")
    page.select_option("#rate", "0.03")
    page.fill("#epochs", "60")
    page.dblclick("#train-start")
    assert_says(page, "train", "Trained")
    expect(page.locator("#runs tr")).to_have_count(2)  # With the synthetic run.
    expect(page.locator("#train-job li").first).to_contain_text(f"{MARKUP}.wav: this is text")
    expect(page.locator(".confusion th[scope=row]")).to_have_text(list(desktop["classes"]))
    assert shown_confusion(page) == desktop["confusion"]
    saved = download(page, "#save-model", work)
    ours, theirs = (neuma("predict", each, SONG)[0]["scores"] for each in (saved, model))
    assert_close("the downloaded MLP", ours, theirs)


def songs(page: Page, work: Path) -> None:
    drop(page, "#song .drop", f"{MARKUP}.ogg", SONG)
    assert_says(page, "song", "Done")
    expect(page.locator("#song-name")).to_have_text(f"{MARKUP}.ogg (0:30)")
    expect(page.locator("#song-is-synthetic")).to_be_hidden()
    (genre,), (beats,) = neuma("predict", "genre", SONG), neuma("beats", SONG)
    (key,) = neuma("analyze", SONG, "--columns", "key,key_confidence,camelot")
    (own,) = neuma("predict", work / "desktop.safetensors", SONG)
    assert_close("genre", shown_scores(page, "#scores"), genre["scores"])
    assert_close("the trained MLP", shown_scores(page, "#own-scores"), own["scores"])
    heard = record_with(page, "beats")
    for times in ("beats", "downbeats"):
        assert_close(times, dict(enumerate(heard[times])), dict(enumerate(beats[times])))
    found = {"tempo": heard["tempo"], "key": record_with(page, "key")["key_confidence"]}
    assert_close("tempo and key", found, {"tempo": beats["tempo"], "key": key["key_confidence"]})
    assert page.text_content("#genre") == genre["label"]
    assert page.inner_text("#tempo") == f"{beats['tempo']:.1f} BPM"
    name = page.inner_text("#key").replace("♭", "b").replace("♯", "#").replace(" ", ":")
    assert name.removesuffix("or") == key["key"]
    neuma("beats", SONG, "-o", work / "clicks.wav")
    ours, theirs = (
        neuma("inspect", path)[0]
        for path in (download(page, "#save-clicks", work), work / "clicks.wav")
    )
    assert ours["frames"] == theirs["frames"] and abs(ours["rms"] - theirs["rms"]) < TOLERANCE
    assert_plays(page, "#song-player")
    assert_fits(page)

    # The browser decodes these. Its MP3 decoder need not give ffmpeg's samples.
    for ending in ("flac", "mp3"):
        copy = work / f"song.{ending}"
        ffmpeg("-i", SONG, "-t", "12", "-ar", "44100", "-ac", "2", "-sample_fmt",
               "s16" if ending == "flac" else "s16p", copy)  # fmt: skip
        page.set_input_files("#song-file", copy)
        assert_says(page, "song", "BPM")
        (genre,) = neuma("predict", "genre", copy)
        scores = shown_scores(page, "#scores")
        assert max(scores, key=lambda label: scores[label]) == genre["label"]
        if ending == "flac":
            assert_close("genre of a FLAC file", scores, genre["scores"])

    ffmpeg("-f", "lavfi", "-i", "anullsrc=r=8000:cl=mono", "-t", "3", work / "silence.aiff")
    page.set_input_files("#song-file", work / "silence.aiff")
    assert_says(page, "song", "No genre, No pulse, No key")

    with wave.open(str(work / "long.wav"), "wb") as long:
        long.setparams((1, 1, 3000, 0, "NONE", ""))
        long.writeframes(bytes(3000 * 31 * 60))
    with open(work / "huge.wav", "wb") as huge:
        huge.truncate(501_000_000)
    (work / "empty.mp3").touch()
    (work / "noise.mp3").write_bytes(bytes(range(1, 256)) * 40)
    for path, words in [
        (DATA / "prompts/waltz.mid", "waltz.mid: this is a MIDI file"),
        (work / "empty.mp3", "empty.mp3: the file is empty"),
        (work / "noise.mp3", "noise.mp3: this browser cannot decode it"),
        (work / "long.wav", "the limit is 30 minutes"),
        (work / "huge.wav", "the limit is 500 MB"),
    ]:
        page.set_input_files("#song-file", path)
        assert_says(page, "song", words)
        expect(page.locator("#song-result")).to_be_hidden()


def tunes(page: Page, work: Path) -> None:
    page.click("#clear")
    page.click("#harmonize")
    assert_says(page, "tune", "The grid is empty")
    page.locator("#grid").scroll_into_view_if_needed()
    box = page.locator("#grid").bounding_box()
    assert box is not None
    x, y = box["x"] + box["width"] / 128, box["y"] + box["height"] * 20.5 / 21
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + box["width"] * 4 / 64, y)
    page.mouse.up()
    page.click("#hear")
    assert_says(page, "tune", "Done")
    assert notes_of(download(page, "#save-midi", work)) == [(0, 1.5, 60)]
    page.select_option("#tune-key", label="F minor")
    page.click("#harmonize")
    assert_says(page, "tune", "harmonized in F minor")
    page.select_option("#tune-key", index=0)

    page.set_input_files("#tune-file", SONG)
    assert_says(page, "tune", "rock_001.ogg: this is Ogg audio")
    tune = SHARED / "cases/harmony/birthday.mid"
    drop(page, "#tune .drop", f"{MARKUP}.mid", tune)
    assert_says(page, "tune", "Read")
    page.click("#harmonize")
    (desktop,) = neuma("harmonize", tune, "-o", work / "desktop.mid")
    assert_says(page, "tune", "harmonized")
    assert_plays(page, "#music-player")
    expect(page.locator("#music-name")).to_contain_text(f"{MARKUP}.mid, harmonized")
    assert record_with(page, "kept")["key"] == desktop["key"]
    made = download(page, "#save-midi", work)
    assert notes_of(made, 1) == notes_of(work / "desktop.mid", 1)
    assert all(len(notes_of(made, voice)) > 10 for voice in (2, 3, 4))
    sheet = ElementTree.parse(download(page, "#save-sheet", work))
    assert len(sheet.findall(".//note/pitch")) >= len(notes_of(made))
    (sound,) = neuma("inspect", download(page, "#save-sound", work))
    assert sound["rms"] > 0.01 and sound["frames"] / sound["rate"] >= notes_of(made)[-1][1]

    withheld.add("models/bars.safetensors")
    page.click("#continue")
    expect(page.locator("#tune-job .stage")).to_have_text("Fetching the bars model…")
    # The page's policy binds the worker too, which waits meanwhile.
    assert page.workers[-1].evaluate("fetch('data:,').then(() => false, () => true)")
    may_fail.set()
    assert_says(page, "tune", "Could not fetch the bars model")
    withheld.clear()
    page.select_option("#more-bars", "4")
    page.click("#continue")
    assert_says(page, "tune", "continued in")
    given, made_notes = notes_of(tune), notes_of(download(page, "#save-midi", work))
    assert made_notes[: len(given)] == given and len(made_notes) > len(given) + 4
    page.click("#draw-again")
    page.select_option("#start-tune", "Frère Jacques")
    page.select_option("#metre", "3/4")
    page.click("#continue")
    assert_says(page, "tune", "4/4 time")
    expect(page.locator("#tune-job li")).to_contain_text("You chose 3/4, but the notes go in 4/4")
    assert "pianist" not in models_fetched()
    assert_fits(page)


def by_touch(page: Page) -> None:
    page.tap("#clear")
    for notes in (1, 0):
        page.tap("#grid", position={"x": 60, "y": 200})
        expect(page.locator("#grid .note")).to_have_count(notes)
    assert_fits(page)
    assert "neuma.wasm" not in served


def main(browser: Browser, url: str, work: Path) -> None:
    with visit(browser, url, viewport={"width": 1100, "height": 600}) as page:
        for job in (by_keyboard, own_tracks, songs, tunes):
            job(page, work)
    with visit(browser, url, has_touch=True, viewport={"width": 360, "height": 740}) as page:
        by_touch(page)
    with visit(browser, url, "WebAssembly.validate = () => false;") as page:
        expect(page.locator("#unusable")).to_contain_text("lacks WebAssembly SIMD")
    with visit(browser, (SITE / "index.html").as_uri()) as page:
        expect(page.locator("#unusable")).to_contain_text("Serve its folder")


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
expect.set_options(timeout=300_000)
with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
    chromium = playwright.chromium.launch(
        executable_path=shutil.which("chromium-headless-shell"),
        args=["--disable-background-networking", "--disable-gpu"],
    )
    main(chromium, f"http://127.0.0.1:{server.server_port}/", Path(folder))
