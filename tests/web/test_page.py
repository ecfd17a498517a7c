"""The page of `bpe serve`, in the Chromium that is on PATH."""

import json
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import bpe
from tests.support.samples import ENGLISH, JAPANESE, MIXED, bytes_plus
from tests.support.serving import serving

pytestmark = [pytest.mark.usefixtures("vocabularies"), pytest.mark.browser]
QUIET = "gpu", "quic", "background-networking", "component-update", "sync"
# The page's own pauses, between two checks of the server or two steps of Play, pass sooner.
HURRY = """for (const name of ["setTimeout", "setInterval"]) {
    const real = window[name];
    window[name] = (then, pause) => real(then, pause / 4);
}"""
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def tab():
    """The tests share one tab, since opening a new one takes longer than most of them."""
    chromium = shutil.which("chromium")
    assert chromium, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        flags = ["--no-first-run", *(f"--disable-{name}" for name in QUIET)]
        browser = playwright.chromium.launch(executable_path=chromium, args=flags)
        tab = browser.new_page(permissions=["clipboard-read", "clipboard-write"])
        tab.add_init_script(HURRY)
        yield tab


@pytest.fixture(scope="module")
def address():
    with serving() as address:
        yield address


@pytest.fixture
def page(tab, address):
    """The page with no work kept. No script may fail, and nothing may come from another host."""
    failures, urls = [], []
    listeners = {
        "pageerror": lambda it: failures.append(it),
        "request": lambda it: urls.append(it.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.goto(address)
    tab.locator(".pane:has(.token)").nth(1).wait_for()
    yield tab
    tab.unroute_all(behavior="ignoreErrors")
    tab.evaluate("origin === 'null' || sessionStorage.clear()")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert not failures
    assert all(url.removeprefix("blob:").startswith("http://127.0.0.1:") for url in urls)


@contextmanager
def held_back(page, question):
    """Keep these questions from the server. Yield a function that waits for the next of them."""
    waiting, is_holding = [], True

    def next_request():
        while not waiting:
            page.evaluate("new Promise(requestAnimationFrame)")
        return waiting.pop(0)

    page.route(
        f"**/api/{question}", lambda it: waiting.append(it) if is_holding else it.continue_()
    )
    yield next_request
    is_holding = False
    while waiting:
        waiting.pop().continue_()


def settle(page):
    expect(page.locator("main:visible [aria-busy=true]")).to_have_count(0)


def expect_out_of_date(card, status):
    expect(card.locator(".status")).to_have_text(status)
    expect(card.locator(".status")).to_be_visible()
    expect(card.locator(".result:visible").first).to_have_css("opacity", "0.3")


def open_train(page):
    page.get_by_role("link", name="Train").click()
    expect(page.locator("#contest .pair")).to_have_count(5)


def downloaded(page, folder):
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return bpe.load_encoding(path)


def paste(page, text):
    """Paste a text, and return the second pane once both have counted it."""
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.press("#text", "ControlOrMeta+a")
    page.press("#text", "ControlOrMeta+v")
    text = text.replace("\r\n", "\n")  # as every text field does
    counts = [len(bpe.get_encoding(name).encode_ordinary(text)) for name in encodings(page)]
    expect(page.locator(".count")).to_have_text([f"{count:,}" for count in counts])
    return page.locator(".pane").last


def encodings(page):
    return [menu.input_value() for menu in page.locator(".pane select").all()]


def test_typing_shows_tokens_ids_and_counts(page):
    assert encodings(page) == ["o200k_base", "cl100k_base"]
    page.fill("#text", "")
    page.locator("#text").press_sequentially("你好，世界！")
    expect(page.locator(".count")).to_have_text(["4", "7"])
    pane = page.locator(".pane").last
    expect(pane.locator(".token")).to_have_text(["你", "好", "，", "世E4 B8", "世96", "界", "！"])
    shown_id = "token => getComputedStyle(token, '::after').content"
    assert pane.locator(".token").first.evaluate(shown_id) == '"57668"'
    page.uncheck("#show-ids")
    assert pane.locator(".token").first.evaluate(shown_id) == "none"

    pane.get_by_text("Copy ids").click()
    copied = json.loads(page.evaluate("navigator.clipboard.readText()"))
    assert copied == bpe.get_encoding("cl100k_base").encode("你好，世界！")


def test_special_tokens_are_text_until_allowed(page):
    pane = paste(page, "<|endoftext|>")
    page.check("#special")
    pane.locator('[data-id="100257"]').click()
    expect(page.locator("#explanation")).to_contain_text("A special or added token")


def test_a_click_shows_the_merge_tree_until_the_text_changes(page):
    pane = paste(page, "世界 is unbelievably big")
    pane.get_by_text("vably").click()
    expect(page.locator(".tree tr").first.locator(".token")).to_have_text(["␣unbelie", "vably"])
    expect(page.locator(".tree tr").first.locator(".chosen")).to_contain_text("89234")
    expect(page.locator("#explanation .pair.won")).to_have_count(11)
    pane.get_by_text("big").click()
    expect(page.locator("#explanation")).to_contain_text("whole-piece rule applied")
    paste(page, "other")
    expect(page.locator("#explanation")).to_be_empty()


def test_the_keyboard_reaches_tokens_and_the_slider(page):
    paste(page, "one two three")
    page.locator(".pane select").first.focus()
    page.keyboard.press("Tab")
    moves = {"ArrowRight": "one", "End": "␣three", "ArrowLeft": "␣two", "Home": "one"}
    for key, token in moves.items():
        page.keyboard.press(key)
        expect(page.locator(".tree .token").first).to_have_text(token)
        expect(page.locator(".tree .token").first).to_be_in_viewport()
    page.get_by_role("link", name="Train").press("Enter")
    expect(page.locator("#position")).to_have_text("50 of 50 merges")
    page.get_by_role("slider").press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#position")).to_have_text("1 of 50 merges")


def test_text_stays_text(page):
    markup = '<img src=x><b id="made">&lt;</b>'
    page.get_by_role("link", name="Train").click()
    page.select_option("#pattern", "none")
    page.fill("#corpus", markup)
    expect(page.locator("#preview .token")).to_have_text([markup.replace(" ", "␣")])
    page.click("#try")
    page.fill("#text", markup)
    page.locator(".pane").first.get_by_text(markup.replace(" ", "␣")).click()
    expect(page.locator(".tree .token").first).to_have_text(markup.replace(" ", "␣"))
    assert page.locator("main img, #made").count() == 0


def test_of_100_kb_only_what_is_in_view_is_drawn(page):
    text = JAPANESE * 100 + ENGLISH[:80_000] + " finale"
    pane = paste(page, text)
    assert page.locator(".pane .token").count() < 4000
    pane.locator(".tokens").evaluate("box => box.scrollTop = box.scrollHeight")
    expect(pane.locator(".token").last).to_have_text("␣finale")
    pane.locator(".tokens").press("End")
    expect(page.locator(".tree .token").first).to_have_text("␣finale")
    expect(pane.locator(".chosen")).to_be_in_viewport()


@pytest.mark.parametrize(("lines", "message"), [(600, "limit is 500,000"), (4100, "4,000,000")])
def test_too_much_text_is_refused_and_the_page_recovers(page, lines, message):
    page.locator("#text").evaluate(
        """(area, lines) => {
            area.hidden = true;  // laying it out would take the browser long
            area.value = "word ".repeat(200 * lines);
            area.dispatchEvent(new Event("input", { bubbles: true }));
        }""",
        lines,
    )
    expect(page.locator(".pane .error").first).to_contain_text(message)
    expect(page.locator(".pane .token")).to_have_count(0)
    page.get_by_role("button", name="English").click()
    expect(page.locator(".pane .error").first).to_be_hidden()


def test_training_steps_plays_and_downloads(page, tmp_path):
    text = "low lower newest low"
    page.get_by_role("link", name="Train").click()
    page.fill("#corpus", "")
    expect(page.locator("#compression .error")).to_contain_text("no text")
    page.fill("#corpus", text)
    expect(page.locator("#position")).to_contain_text("no pair is left")
    page.fill("#step", "2")
    expected = bpe.train(text, 258)
    expect(page.locator("#length")).to_have_text(str(expected.count(text)))
    rows = ["257lo+w → low3", "256l+o → loa tie 3"]
    expect(page.locator("#latest tr:has(td)")).to_have_text(rows)
    expect(page.locator("#preview .chosen")).to_have_text(["low"] * 3)
    assert page.locator("#curve").bounding_box()["height"] > 50

    assert downloaded(page, tmp_path).encode(text + MIXED) == expected.encode(text + MIXED)

    page.click("#back")
    expect(page.locator("#contest .pair").nth(1)).to_have_text("o+w ×3")
    expect(page.locator("#contest")).to_contain_text("A tie, won by the smallest pair of ids.")
    page.select_option("#ties", "cs336")
    expect(page.locator("#contest .won")).to_have_text("o+w ×3")
    expect(page.locator("#step")).to_have_value("1")

    page.fill("#step", str(int(page.get_attribute("#step", "max")) - 2))
    page.click("#play")
    expect(page.locator("#preview .token")).to_have_text(["low", "␣lower", "␣newest", "␣low"])
    expect(page.locator("#play")).to_have_text("Play")


def test_the_slider_moves_during_training_and_the_download_follows_it(page, tmp_path):
    open_train(page)
    with held_back(page, "train"):
        page.fill("#merges", "100")
        page.fill("#step", "70")
        expect(page.locator("#position")).to_have_text("70 of 100 merges")
        for card in ("#compression", "#text-at-step", "#latest"):
            expect_out_of_date(page.locator(card), "Working…")
        expect(page.locator("#download")).to_be_disabled()
    assert downloaded(page, tmp_path).n_vocab == 256 + 70
    expect(page.locator("#latest td").first).to_have_text(str(255 + 70))

    with held_back(page, "step"):
        page.click("#back")
        expect_out_of_date(page.locator("#latest"), "Working…")
    expect(page.locator("#latest td").first).to_have_text(str(255 + 69))


def test_no_other_vocabulary_stands_in_for_one_that_is_being_trained(page):
    paste(page, "zzzz")
    open_train(page)
    before, pane = page.inner_text("#length"), page.locator(".pane").first
    with held_back(page, "train") as next_request:
        page.fill("#corpus", "abandoned")
        abandoned = next_request()
        page.fill("#corpus", "zz")
        abandoned.continue_()
        wanted = next_request()  # the page asks again once it has the first answer
        assert page.inner_text("#length") == before

        page.click("#try")
        expect_out_of_date(pane, "Working…")
        assert (encodings(page)[0], pane.locator(".token").count()) == ("your vocabulary", 0)
        wanted.continue_()
    expect(pane.locator(".token")).to_have_text(["zz", "zz"])


def test_old_tokens_cannot_be_copied_or_chosen_while_the_server_hangs(page):
    pane = paste(page, "one")
    page.evaluate(
        """void (AbortSignal.timeout = patience => {
            const timer = new AbortController();
            if (patience < 10_000) window.runOut = () => timer.abort();
            return timer.signal;
        })"""
    )
    with held_back(page, "tokens"), held_back(page, "choices") as next_check:
        page.fill("#text", "one two")
        expect_out_of_date(pane, "Working…")
        expect(pane.get_by_role("button")).to_be_disabled()
        pane.locator(".token").click()
        expect(page.locator("#hint")).to_be_visible()
        check = next_check()
        page.evaluate("runOut()")
        expect(page.locator("#problem")).to_contain_text("does not answer")
        expect_out_of_date(pane, "Out of date")
        check.abort()
    expect(pane.locator(".token")).to_have_text(["one", "␣two"])
    expect(page.locator("#problem")).to_be_hidden()


def test_it_is_useful_with_no_vocabulary_and_recovers_from_a_restart(page, tmp_path):
    nothing = {"TIKTOKEN_CACHE_DIR": str(tmp_path), "BPE_CACHE_DIR": str(tmp_path)}
    with serving(**nothing) as address:
        page.goto(address)
        expect(page.locator("#no-encodings")).to_be_visible()
        assert encodings(page) == ["your vocabulary", "raw bytes"]
        page.fill("#text", " the")
        expect(page.locator(".count")).to_have_text(["1", "4"])
        page.locator(".pane .token").first.click()
        expect(page.locator("#explanation .pair.won")).to_have_count(3)
    page.fill("#text", "abcd")
    expect(page.locator("#problem")).to_contain_text("does not answer")
    expect_out_of_date(page.locator(".pane").first, "Out of date")
    expect(page.locator(".pane button").first).to_be_disabled()

    bytes_plus("ab", "abcd").save(tmp_path / "new.tiktoken")
    with serving("--port", urlsplit(address).port, "-e", tmp_path / "new.tiktoken", **nothing):
        page.locator(".pane").first.get_by_text("abcd").click()
        expect(page.locator(".tree tr").first).to_have_text("abcd257 · whole piece")
        expect(page.locator(".tree tr").nth(1).locator(".token")).to_have_text(["ab", "c", "d"])


def test_reload_and_back_keep_the_work(page, address):
    def work():
        settle(page)
        fields = "fields => fields.map(field => [field.value, field.checked])"
        return page.locator("input, select, textarea").evaluate_all(fields)

    page.fill("#text", "私の文章")
    page.check("#special")
    page.uncheck("#show-ids")
    page.locator(".pane select").first.select_option("gpt2")
    open_train(page)
    page.fill("#corpus", "my own corpus")
    page.fill("#merges", "9")
    page.select_option("#pattern", "none")
    page.select_option("#ties", "first")
    page.fill("#step", "3")
    before = work()

    page.goto(address + "icon.svg")
    page.go_back()
    expect(page.locator("#position")).to_have_text("3 of 9 merges")
    page.reload()
    expect(page.locator("#position")).to_have_text("3 of 9 merges")
    page.get_by_role("link", name="Tokens").click()
    expect(page.locator(".pane:has(.token)")).to_have_count(2)
    assert work() == before


def test_no_sample_loses_the_users_text(page):
    restore = page.get_by_role("button", name="Restore my text")
    page.get_by_role("button", name="Code").press("Enter")
    expect(restore).to_be_hidden()
    for text in ("first", "second"):
        page.fill("#text", text)
        page.get_by_role("button", name="English").press("Enter")
        page.get_by_role("button", name="Emoji").press("Enter")
    page.reload()
    for text in ("second", "first", "second"):
        restore.press("Enter")
        expect(page.locator("#text")).to_have_value(text)


def test_it_says_when_the_browser_cannot_keep_the_work(page):
    page.evaluate("void (Storage.prototype.setItem = () => { throw new DOMException('full') })")
    paste(page, "one")
    expect(page.locator("#problem")).to_contain_text("a reload would lose it")


def test_the_merged_token_is_in_view_and_long_tokens_take_little_room(page):
    open_train(page)
    page.fill("#corpus", "\n".join(map(str, range(20))) + "z" * 30)
    page.fill("#merges", "1")
    expect(page.locator("#preview .chosen").first).to_have_text("zz")
    page.locator("#preview").scroll_into_view_if_needed()
    expect(page.locator("#preview .chosen").first).to_be_in_viewport()
    page.fill("#corpus", "z" * 2**14)
    page.fill("#merges", "14")
    expect(page.locator("#preview .token")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollHeight") < 1000


def test_tokens_run_the_way_of_their_script(page):
    def from_left_to_right(tokens):
        return tokens.evaluate_all(
            """tokens => tokens
                .sort((a, b) => a.getBoundingClientRect().x - b.getBoundingClientRect().x)
                .map(token => token.textContent).join(" ")"""
        )

    tokens = page.locator(".pane").first.locator(".token")
    paste(page, "של one two على 1,234")
    assert from_left_to_right(tokens) == "1 , 234 ␣ ␣على ␣one ␣two של"
    paste(page, "one של 1234 على two")
    assert from_left_to_right(tokens) == "one ␣على 123 4 ␣ ␣של ␣two"

    # A notebook gets the same, and the two digits of a byte stay together and in order.
    page.evaluate("sessionStorage.clear()")
    page.goto("about:blank")
    page.set_content(bytes_plus().tokenize("לם")._repr_html_())
    assert from_left_to_right(page.locator(".token")) == "ם9D םD7 ל9C לD7"
    gaps = page.locator("sub").evaluate_all(
        """bytes => bytes.map(({ firstChild }) => {
            const [first, second] = [0, 1].map(at => {
                const digit = new Range();
                digit.setStart(firstChild, at), digit.setEnd(firstChild, at + 1);
                return digit.getBoundingClientRect();
            });
            return Math.abs(second.left - first.right);
        })"""
    )
    assert max(gaps) < 1


def test_the_tokens_on_show_are_not_asked_for_again(page):
    """The answer would undo the choice of a token."""
    paste(page, "one").locator(".token").click()
    with held_back(page, "tokens"):
        page.dispatch_event("#text", "input")
        expect(page.locator(".pane[aria-busy=false]")).to_have_count(2)
        expect(page.locator(".tree .token").first).to_have_text("one")


def test_a_narrow_screen_shows_the_tree_and_never_scrolls_sideways_or_at_a_click(page):
    page.set_viewport_size({"width": 320, "height": 640})
    token = paste(page, MIXED + "=" * 200).locator(".token").nth(3)
    token.scroll_into_view_if_needed()
    place = token.bounding_box()
    token.click()
    expect(page.locator(".tree tr").first.locator(".chosen")).to_be_in_viewport()
    assert token.bounding_box() == place
    page.keyboard.press("End")
    chosen, tree = (page.locator(it).bounding_box() for it in (".pane .chosen", "#inspector"))
    assert 0 < chosen["y"] < tree["y"] - chosen["height"] < 640 - tree["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.get_by_role("link", name="Train").click()
    expect(page.locator("#preview .token").first).to_be_attached()
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_on_a_narrow_screen_the_tree_does_not_cover_the_clicked_token(page):
    page.set_viewport_size({"width": 320, "height": 640})
    token = paste(page, MIXED).locator(".token").nth(3)
    token.evaluate("token => scrollBy(0, token.getBoundingClientRect().top - 500)")
    assert token.bounding_box()["y"] > 400
    token.dispatch_event("click")
    expect(page.locator(".tree tr").first.locator(".chosen")).to_be_in_viewport()
    chosen, tree = token.bounding_box(), page.locator("#inspector").bounding_box()
    assert 0 < chosen["y"] < tree["y"] - chosen["height"]


def test_colours_follow_the_system_and_small_labels_stay_legible(page):
    def brightness(part):
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(json.loads(f"[{colour[4:-1]}]")) / 3

    page.emulate_media(color_scheme="light")
    assert brightness("backgroundColor") > 200 > 60 > brightness("color")
    page.emulate_media(color_scheme="dark")
    assert brightness("color") > 200 > 60 > brightness("backgroundColor")

    paste(page, "a a 鬱鬱 unbelievably").locator(".token").nth(3).click()
    expect(page.locator(".won sub").first).to_be_visible()
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme)
        assert page.locator("small, sub, i, th, [data-id]").evaluate_all(LOWEST_CONTRAST) >= 4.5


LOWEST_CONTRAST = """labels => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    function luminanceAfter(colours) {
        for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data]
            .map(value => value <= 10 ? value / 3294 : ((value / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    }
    const layers = it =>
        it ? [...layers(it.parentElement), getComputedStyle(it).backgroundColor] : [];
    return Math.min(...labels.map(label => {
        const ink = getComputedStyle(label, label.dataset.id && "::after").color;
        const ratio = luminanceAfter(layers(label)) / luminanceAfter([ink]);
        return Math.max(ratio, 1 / ratio);
    }));
}"""
