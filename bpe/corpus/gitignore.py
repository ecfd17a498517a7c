"""The rules of one .gitignore, applied as git applies them: to one file or folder at a time."""

import re
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

# pathspec's patterns also match whatever lies below a match, so `!docs` would bring back docs/a.log
# as well. A mark that no name can hold, after both pattern and path, ties them to the last name.
_FILE, _FOLDER, _EITHER = "\0f", "\0d", "\0?"


class GitIgnore:
    def __init__(self, file: Path) -> None:
        lines = file.read_text("utf-8-sig", "surrogateescape").split("\n")
        rules = [rule for line in reversed(lines) if (rule := _rule(line))]  # the last match wins
        self._verdicts = [ignores for _, ignores in rules]
        self._regex = re.compile("|".join(f"({regex})" for regex, _ in rules) or "(?!)", re.DOTALL)

    def verdict(self, name: str, is_folder: bool) -> bool | None:
        """Is `name`, a path from this file's folder, ignored? None if no rule has a say."""
        match = self._regex.match(name + (_FOLDER if is_folder else _FILE))
        return self._verdicts[match.lastindex - 1] if match and match.lastindex else None


def _rule(line: str) -> tuple[str, bool] | None:
    line = re.sub(r"(?<!\\) +$", "", line)
    if not line.strip("!/") or line.endswith("\\"):  # git finds no match for these
        return None
    glob = line.removesuffix("/")
    glob += "/*" if glob.endswith("/**") else ""
    try:
        pattern = GitIgnoreSpecPattern(glob + (_FOLDER if line.endswith("/") else _EITHER))
    except (ValueError, re.error):  # git passes over a malformed rule too
        return None
    if pattern.regex is None:  # a comment
        return None
    # One regex holds all the rules, and only the groups that tell them apart may capture.
    return re.sub(r"\(\?P<\w+>", "(?:", pattern.regex.pattern), bool(pattern.include)
