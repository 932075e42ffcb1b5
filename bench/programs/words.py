"""Summarises logs: objects, dictionaries, regular expressions, sorting and JSON."""

import json
import re
import sys
from collections import Counter, defaultdict

LINE = re.compile(r"(\w+) /(\w+)/\d+ (\d+) (\d+) (.*)")


class User:
    def __init__(self) -> None:
        self.sizes: list[int] = []
        self.errors = 0

    def add(self, status: int, size: int) -> None:
        self.sizes.append(size)
        if status >= 400:
            self.errors += 1

    def summary(self) -> dict[str, float]:
        mean = sum(self.sizes) / len(self.sizes)
        spread = sum((size - mean) ** 2 for size in self.sizes) ** 0.5
        return {"mean": mean, "spread": spread, "errors": self.errors}


def summarise(path: str) -> str:
    users: dict[str, User] = defaultdict(User)
    words: Counter[str] = Counter()
    with open(path) as lines:
        for match in filter(None, map(LINE.match, lines)):
            users[match[1]].add(int(match[3]), int(match[4]))
            for word in match[5].split():
                words[word.capitalize()] += 1
    summaries = {name: users[name].summary() for name in sorted(users)}
    return json.dumps([summaries, words.most_common(100)], indent=1)


for argument in sys.argv[1:]:
    print(summarise(argument))
