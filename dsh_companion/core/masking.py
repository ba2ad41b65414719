"""Hiding what looks like a credential, in text that is meant to be shared.

Patterns are tried only where one of their words stands, and never read a long stretch twice, so time grows with the
length of the text. Boundaries are ASCII: to `\\b`, a Chinese character next to a key would be part of the key's word.
"""

import re
from collections.abc import Iterator

MASK = "[masked]"

_FLAGS = re.ASCII | re.VERBOSE | re.DOTALL

_LONG_WORD = re.compile(r"[\w.-]{16,}+", re.ASCII)
_ISSUED_KEY = re.compile(
    r"""(?: (?<![\w-]) | (?<=\\[nrt]) )                     # in JSON, a line starts after the letters `\n`
    (?: sk-(?=[\w-]{0,80}[0-9A-Z]) [\w-]{20,}+              # DeepSeek, OpenAI, Anthropic and their kin
    | (?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|npm|gsk)_ [A-Za-z0-9]{20,}+
    | (?:github_pat_|glpat-|xox[a-z]-|xapp-|pypi-AgE|ya29\.|GOCSPX-|AIza) [\w-]{20,}+
    | (?:xai|tvly|pplx)- [A-Za-z0-9]{28,}+
    | (?:AKIA|ASIA) [A-Z0-9]{16} (?!\w)                     # AWS
    | (?:LTAI|AKID|AKLT) [A-Za-z0-9]{12,}+                  # Alibaba, Tencent and Volcano clouds
    | [0-9a-f]{32} \. [A-Za-z0-9]{16} (?![\w.])             # Zhipu
    | SG\. [\w-]{22} \. [\w-]{43}                           # SendGrid
    | (?<=\d{8}:) AA [\w-]{32,}+                            # Telegram
    | eyJ[\w-]{8,}+ \. [\w-]{8,}+ \. [\w-]*+                # JSON Web Token
    )""",
    _FLAGS,
)

_ARGUMENT = r"""["']? (?P<secret> (?![-<]) [^\s"'`$]++ )"""
# What its surroundings give away, by the words in lower case at which each pattern may start.
_SETTINGS = {
    ("-----begin",): r"""-----BEGIN[ A-Z0-9]{1,30}PRIVATE\ KEY(?:\ BLOCK)?----- (?: (?!-----). ){0,200}?
        (?P<secret> [A-Za-z0-9+/]{32}  # whole, or cut short
          (?: (?:(?!-----).)*+ (?=-----END) | (?: .{0,16}? [A-Za-z0-9+/=]{16,}+ )*+ [\w+/=]*+ ) )""",
    ("://",): r"""://(?: [^\s/:@"'<>]{0,128}+: | (?=[A-Za-z0-9]{20,256}@) )
        (?P<secret> (?![$<{%*]) [^\s/"'<>]{1,256} ) @""",
    ("/services/t", "/hook/", "/webhooks/"): r"""/(?: services/T\w++/B\w++ | hook | webhooks/\d++ )/
        (?P<secret> [\w-]{20,}+ )""",
    ("bearer", "authorization"): r"""(?i: bearer | authorization[\\"']{0,2}[:=][ \\"']{0,4}(?:basic|token) )\ {1,4}
        (?P<secret> (?=[\w.~+/-]{1,64}?[0-9A-Z]) (?![A-Z_]++(?!\w)) [\w.~+/=-]{8,}+ )""",
    ("cookie",): r"""(?i:cookie) [\\"']{0,2} :[ \\"']{1,4} [\w.-]{1,64}=
        (?P<secret> (?![$<{%]) [ !\#-&(-\[\]-_a-~]{8,}+ )""",
    ("identified by",): r"(?i:identified\ by)\ ' (?P<secret> [^'\n]{1,256}+ )",
    ("curl ",): r"""curl\ [^\n]{0,200}? (?:-u|--user)\ ["']?[\w.@-]{1,64}: (?P<secret> [^\s"'$]++ )""",
    ("mysql",): r"mysql\w{0,8} (?:\ [^\n|;]{0,200}?)? \ -p" + _ARGUMENT,
    ("sshpass", "docker login"): r"(?:sshpass|docker\ login[^\n|;]{0,200}?) \ -p\ ?" + _ARGUMENT,
    ("redis-cli",): r"redis-cli [^\n|;]{0,200}? \ -a\ " + _ARGUMENT,
}
_BY_SETTING = {words: re.compile(pattern, _FLAGS) for words, pattern in _SETTINGS.items()}
_GO_ADDRESS = re.compile(r":(?P<secret>[^\s:%]{1,128})@tcp\(")

_NAMES = ("pass", "pwd", "secret", "token", "credential", "key", "auth", "sig", "密码", "口令", "钥", "令牌")
_NAMED_VALUE = re.compile(
    r"""(?P<name>
        (?P<password> pass(?:word|wd|phrase) | (?<=[_;])pwd | (?: (?<=_) | (?<=require) )pass | 密码 | 口令 )
      | secret | token | credential | (?<=[?&])(?:key|sig(?:nature)?) | (?<=[密秘])钥 | 令牌
      | (?P<vague> key | auth(?:orization)? | (?<![a-z])(?:pass|pwd) )
    )
    (?P<suffix> [_-][\w-]{1,24}+ )?
    [\\"'`*\]]{0,3}
    (?: (?: :\ [\w\[\]]{1,24} (?=\ =\ ) )?                  # a type
        (?P<sign> [ \t]{0,8} (?: :=|=>|[:=：]|是[:：]?|为[:：]?|\ is\ ) [ \t]{0,8} ) (?:\*\*\ )?
      | (?: (?<=--password) | (?<=--token) | (?<=--api-key) )\ | > (?=[^<\n]{1,256}</)
      | (?P<gap> \s{1,16}value[:=]\ ? | ,\ (?=\\?["']) | \ {1,16}\|\ | \  ) )
    (?: [rb]? (?P<quote> \\?["'`] | “ ) (?P<quoted> (?: (?!(?P=quote)|”) [^\n] ){1,4096}+ )
      | (?P<bare> (?![=:]) (?: (?! ["'`,;\\] | &\w{1,32}= | </ ) [!-~] ){1,4096}+ ) )""",
    _FLAGS | re.IGNORECASE,
)
_KIND_OF_KEY = re.compile(r"(?i)(?:api|access|secret|private|account|app|auth|signing|master|encryption)[ _-]?\Z")
_PLACEHOLDER = re.compile(r"(?i)\[masked\]|\$[{(]|\$[A-Z_]+$|[<{]|%[\w(]+[%):]|[*x.:]+$|your[ _-]|~?/|https?://")
_EXPRESSION = re.compile(r"[!(\[*&-]*[A-Za-z_$][\w$]*(?:[(\[<]|\??\.[A-Za-z_]|->|::)|[(\[|>]", re.ASCII)
_NAME = re.compile(r"[A-Za-z_]+[)\]}?.:]*")
_TYPE_OR_NOTHING = re.compile(
    r"(?i)pass|pwd|secret|^(str|string|text|bytes|bool|boolean|none|null|nil|void|undefined|true|false)\b"
)
_RUN = re.compile(r"[A-Za-z0-9+/]{16,}")
_DIGITS = re.compile(r"[0-9]+")

Span = tuple[int, int]


def mask_credentials(text: str) -> str:
    """Masks API keys, tokens, private keys, cookies and passwords. Code, hashes and ids stay."""
    pieces, shown = list[str](), 0
    for start, end in sorted(_secrets(text)):
        if start >= shown:
            pieces += text[shown:start], MASK
        shown = max(shown, end)
    return "".join([*pieces, text[shown:]])


def _secrets(text: str) -> Iterator[Span]:
    lowered = text.replace("İ", "i").lower()  # the one letter that grows in lower case, and would shift what follows
    for word in _LONG_WORD.finditer(text):
        yield from (key.span() for key in _ISSUED_KEY.finditer(text, *word.span()))
    yield from (address.span("secret") for address in _GO_ADDRESS.finditer(text))
    for words, pattern in _BY_SETTING.items():
        yield from (match.span("secret") for match in _matches(pattern, words, text, lowered))
    for match in _matches(_NAMED_VALUE, _NAMES, text, lowered):
        if _is_secret(match):
            yield match.span("quoted" if match["quoted"] else "bare")


def _matches(pattern: re.Pattern[str], words: tuple[str, ...], text: str, lowered: str) -> Iterator[re.Match[str]]:
    """Finding a word is many times quicker than trying a pattern at every character."""
    for word in words:
        at = lowered.find(word)
        while at >= 0:
            if match := pattern.match(text, at):
                yield match
            # A short match may have taken the next name for its value. A long one is not read again.
            at = lowered.find(word, max(at + 1, match.end() - 64 if match else 0))


def _is_secret(match: re.Match[str]) -> bool:
    value = match["quoted"] or match["bare"]
    if " " not in value and not value.endswith(")") and any(map(_is_generated, _RUN.findall(value))):
        return True
    if _PLACEHOLDER.match(value) or (match["bare"] and _EXPRESSION.match(value)):
        return False
    has_digit, is_one_word = bool(_DIGITS.search(value)), len(value) >= 8 and " " not in value
    if match["suffix"] or match["gap"]:  # as in `password_hint`, or in a sentence
        return bool(match["password"]) and is_one_word and has_digit
    if match["password"]:
        return _is_password(value, match)
    # `token` and `key` have everyday meanings, so the value must look made up.
    is_environment = match["name"].isupper() and match["sign"] == "="
    if match["vague"] and not _KIND_OF_KEY.search(match.string, max(0, match.start() - 12), match.start()):
        return is_one_word and is_environment and has_digit
    return is_one_word and (is_environment or has_digit)


def _is_password(value: str, match: re.Match[str]) -> bool:
    if match["quoted"]:
        return not value.startswith((" ", ")", ","))  # else the quote closed a string, as in `input("Password: ")`
    if not _NAME.fullmatch(value):
        return len(value) >= 4
    # A plain word is a password in a configuration file, and a variable or a type in code.
    ends_line = match.string[match.end() : match.end() + 1] not in (",", ";") and value[-1].isalpha()
    is_setting = match["sign"] in (None, "=", ": ") or not match["name"].isascii()
    return ends_line and is_setting and len(value) >= 4 and not _TYPE_OR_NOTHING.search(value)


def _is_generated(run: str) -> bool:
    """Digits or capitals are strewn through it, as they are through no word or name."""
    capitals = sum(map(str.isupper, run))
    return len(_DIGITS.findall(run)) >= 3 or (len(run) >= 20 and len(run) / 3 < capitals < len(run) * 3 / 4)
