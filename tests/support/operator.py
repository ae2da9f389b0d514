"""An operator's hands on the pages, with no browser: reading their text, and sending their forms."""

from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

from tests.support.web import sign_in

_VOID = {"input", "meta", "link"}


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, {name: value or "" for name, value in attrs})
        if tag in _VOID:
            self.tree.end(tag)

    def handle_endtag(self, tag):
        self.tree.end(tag)

    def handle_data(self, data):
        self.tree.data(data)


def words(element):
    return " ".join("".join(element.itertext()).split())


class Operator:
    """Each `within` is the id of a part of the open page."""

    def __init__(self, client):
        self.client = client
        sign_in(client)

    def open(self, url, *, code=200, **query):
        return self._show(self.client.get(url, params=query or None, headers={"X-Refresh": "true"}), code)

    def part(self, within=None):
        found = self.page.find(f".//*[@id='{within}']" if within else ".//main")
        assert found is not None, f"the page has no part {within}"
        return found

    def text(self, within=None):
        return words(self.part(within))

    def all(self, path, within=None):
        return [words(element) for element in self.part(within).findall(path)]

    def form(self, label, within=None):
        """The address and the fields of the first form with this button."""
        form = next(form for form in self.part(within).iter("form") if words(form.find(".//button")) == label)
        assert "disabled" not in form.find(".//button").attrib
        fields = {field.get("name"): field.get("value", "") for field in form.iter("input")}
        return form.get("action"), fields | {area.get("name"): area.text or "" for area in form.iter("textarea")}

    def send(self, form, *, code=200, **typed):
        return self._show(self.client.post(form[0], data=form[1] | typed, follow_redirects=True), code)

    def press(self, label, within=None, **typed):
        return self.send(self.form(label, within), **typed)

    def follow(self, label, within=None):
        return self.open(next(a.get("href") for a in self.part(within).iter("a") if words(a).startswith(label)))

    def _show(self, answer, code):
        assert answer.status_code == code, answer.text[-1500:]
        parser = _Parser()
        parser.feed(answer.text[answer.text.index("<html") :].strip())
        self.url, self.page = answer.url, parser.tree.close()
        self.title, self.notice = self.page.findtext(".//title"), self.text("notice")
        return self
