"""A person at a browser, who knows only what the screen shows."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)

DEVICES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "keyboard": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 375, "height": 700}, "is_mobile": True, "has_touch": True},
}


class Person:
    """They want the products whose description holds the word `wants`."""

    def __init__(self, context, device="desktop", wants="Red", screenshots=None):
        self.page = context.new_page()
        self.page.set_default_timeout(60_000)
        self.device, self.wants, self.screenshots = device, wants, screenshots
        self.main = self.page.locator("main")
        self.errors, self.ranked, self.opened, self.photographed = [], [], [], set()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))

    def open(self, url):
        self.page.goto(url)
        return self.ready()

    def reload(self):
        self.page.reload()
        return self.ready()

    def ready(self):
        self.page.locator("main:not([inert]) h1").wait_for()
        return self

    @property
    def script(self):
        return self.main.get_attribute("data-script")

    def tab_to(self, target):
        """Reach a control by Tab and, within a group, the arrow keys."""
        where = """target => {
            const active = document.activeElement;
            if (active === target) return "";
            const group = target.closest(target.type === "radio" ? "fieldset, form, tfoot" : ".tiles, tbody");
            const before = active.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_PRECEDING;
            if (group?.contains(active) && active.type === target.type) return before ? "ArrowLeft" : "ArrowRight";
            return before ? "Shift+Tab" : "Tab";
        }"""
        for _ in range(120):
            if not (key := target.evaluate(where)):
                return
            self.page.keyboard.press(key)
        raise AssertionError(f"The keyboard does not reach {target}.")

    def press(self, target):
        target = self.page.locator(target) if isinstance(target, str) else target
        if self.device == "keyboard":
            self.tab_to(target)
            self.page.keyboard.press("Space")
        elif self.device == "phone":
            target.tap()
        else:
            target.click()

    def glance(self):
        """Long enough for a product to count as seen, and for the next click not to be part of the last."""
        self.page.wait_for_timeout(520 if self.device == "phone" else 270)

    def submit(self, control=".button.primary"):
        number = self.main.get_attribute("data-page")
        self.look()
        if self.device == "phone":
            self.page.wait_for_timeout(250)  # Any sooner, and this tap and the last would make a double tap.
        self.press(control)
        self.page.locator(f'main[data-page]:not([inert]):not([data-page="{number}"])').wait_for()

    def look(self):
        """No page is wider than the screen, and every picture loads."""
        width = self.page.viewport_size["width"]
        assert self.page.evaluate("document.documentElement.scrollWidth") <= width, self.script
        if (
            self.screenshots
            and (name := f"{self.script}-{self.main.locator('h1').inner_text()[:20]}") not in self.photographed
        ):
            self.photographed.add(name)
            self.page.evaluate("Promise.all([...document.images].map(image => image.decode()))")
            self.page.screenshot(path=self.screenshots / f"{len(self.photographed):02}-{self.script}.png")

    def take_page(self):
        getattr(self, f"_{self.script}", self.submit)()

    def go_to(self, script):
        while self.script != script:
            self.take_page()
        return self

    def finish(self):
        self.go_to("end").look()
        assert self.errors == []

    def _questions(self):
        for question in self.page.locator("fieldset").all():
            field = question.locator("input, textarea").first
            if field.get_attribute("type") in ("radio", "checkbox"):
                self.press(field)
            else:
                self.tab_to(field) if self.device == "keyboard" else self.press(field)
                self.page.keyboard.insert_text("42")
        self.submit()

    def _verdict(self):
        return (
            ".decide .consider"
            if self.wants in self.page.locator(".product .lines").inner_text()
            else ".decide .reject"
        )

    def _single(self):
        self.submit(self._verdict())

    def mark_all(self):
        for tile in self.page.locator(".tile").all():
            self.press(tile)
            if self.page.locator(verdict := self._verdict()).count():
                self.press(verdict)

    def _browse(self):
        self.mark_all()
        if self.device == "keyboard":
            self.glance()
        if not self.page.locator(".tile.consider, .tile.reject").count():
            self.press(".button.primary")
            self.glance()
        self.submit()

    def _ranking(self):
        for _ in range(self.page.locator(".unranked > li").count()):
            card = self.page.locator(".unranked > li").last
            self.ranked.append(int(card.locator("h3").inner_text().split()[-1]))
            self.press(card.locator(".pick"))
            self.glance()
        self.submit()

    def _choice(self):
        """The last product that they want, or else the last option."""
        columns = range(self.page.locator("tfoot input").count())
        texts = [self.page.locator(f"tbody td:nth-of-type({n + 1})").all_inner_texts() for n in columns]
        wanted = [n for n in columns if self.wants in " ".join(texts[n])]
        self.press(self.page.locator("input[type=radio]").nth(wanted[-1] if wanted else -1))
        self.submit()

    def open_cell(self, index):
        cell = self.page.locator("[role=gridcell]").nth(index)
        {"desktop": cell.hover, "phone": cell.tap, "keyboard": lambda: self.tab_to(cell)}[self.device]()
        expect(cell).to_have_class("open")
        expect(self.page.locator("td.open")).to_have_count(1)
        return cell.inner_text()

    def _board(self):
        self.opened = [self.open_cell(index) for index in range(3)]
        self.look()
        self.press(self.page.locator("tfoot input").nth(0))
        self.press(self.page.locator("tfoot input").nth(1))
        self.submit()
