from html.parser import HTMLParser


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self._words = [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(" ".join(self._words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self._words.append(data)

    def having(self, tag, style):
        return [found for name, found in self.tags if name == tag and found.get("class") == style]

    def is_self_contained(self):
        links = [value for _, found in self.tags for name, value in found.items() if name in ("src", "href")]
        return all(link.startswith(("#", "data:")) for link in links) and "script" not in dict(self.tags)
