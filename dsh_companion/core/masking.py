"""Hiding what looks like a credential, in text that is meant to be shared.

Every pattern starts at a fixed word and never reads a stretch twice, so time grows with the length of the text.
Boundaries are ASCII: to `\\b`, a Chinese character next to a key would be part of the key's word.
"""

import re

MASK = "[masked]"

_FLAGS = re.ASCII | re.VERBOSE | re.DOTALL
_WORD_START = r"(?: (?<![\w-]) | (?<=\\[nrt]) )"  # in JSON, a line starts after the letters `\n`

_PRIVATE_KEY = re.compile(
    r"""-----BEGIN[ A-Z0-9]{1,30}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: (?!-----). ){0,200}?
    (?P<secret> [A-Za-z0-9+/]{32}
      (?: (?:(?!-----).)*+ (?=-----END) | (?: .{0,16}? [A-Za-z0-9+/=]{16,}+ )*+ [\w+/=]*+ )  # whole, or cut short
    )""",
    _FLAGS,
)
_ISSUED_KEY = re.compile(
    _WORD_START
    + r"""(?P<secret>
      sk-(?=[\w-]{0,80}[0-9A-Z]) [\w-]{20,}+                # DeepSeek, OpenAI, Anthropic and their kin
    | (?:[sr]k_(?:live|test)|whsec|gh[pousr]|hf|npm|gsk)_ [A-Za-z0-9]{20,}+
    | (?:github_pat_|glpat-|xox[a-z]-|xapp-|pypi-AgE|ya29\.|GOCSPX-|AIza) [\w-]{20,}+
    | (?:xai|tvly|pplx)- [A-Za-z0-9]{28,}+
    | (?:AKIA|ASIA) [A-Z0-9]{16} (?!\w)                     # AWS
    | (?:LTAI|AKID|AKLT) [A-Za-z0-9]{12,}+                  # Alibaba, Tencent and Volcano clouds
    | [0-9a-f]{32} \. [A-Za-z0-9]{16} (?![\w.])             # Zhipu
    | SG\. [\w-]{22} \. [\w-]{43}
    | eyJ[\w-]{8,}+ \. [\w-]{8,}+ \. [\w-]*+                # JSON Web Token
    )""",
    _FLAGS,
)
_URL_PASSWORD = re.compile(r"""://[^\s/:@"'<>]{0,128}+: (?P<secret> (?![$<{%*]) [^\s/"'<>]{1,256} ) @""", _FLAGS)
_AUTHORIZATION = re.compile(
    r"""(?: [Bb]earer | [Aa]uthorization[\\"']{0,2}[:=][ \\"']{0,4}(?:[Bb]asic|[Tt]oken) )\ {1,4}
    (?P<secret> (?=[\w.~+/-]{1,64}?[0-9A-Z]) (?![A-Z_]++(?!\w)) [\w.~+/=-]{8,}+ )""",
    _FLAGS,
)
_CURL_USER = re.compile(r"""curl\ [^\n]{0,200}?(?:-u|--user)\ ["']?[\w.@-]{1,64}: (?P<secret> [^\s"'$]++ )""", _FLAGS)
_BY_SHAPE = (_PRIVATE_KEY, _ISSUED_KEY, _URL_PASSWORD, _AUTHORIZATION, _CURL_USER)

_ASSIGNMENT = re.compile(
    r"""(?P<name>
        (?P<password> pass(?:word|wd|phrase) | (?<=[_;])pwd | _pass | 密码 | 口令 )
      | secret | token | credential | (?:api|access|secret|private|account|app|auth|signing|master)[ _-]?key
      | (?-i:_KEY) | [?&](?:key|sig|signature) | 密钥 | 秘钥 | 令牌
    )
    (?: [\\"'`*]{0,3} (?P<sign> [ \t]{0,8} (?: :=|=>|[:=：]|是[:：]?|为[:：]?|\ is\ ) [ \t]{0,8} ) (?:\*\*\ )?
      | (?: (?<=--password) | (?<=--token) | (?<=--api-key) )\  )
    (?: (?P<quote> \\?["'`] | “ ) (?P<quoted> (?: (?!(?P=quote)|”) [^\n] ){1,4096}+ )
      | (?P<bare> (?![=:]) (?: (?! ["'`,;\\] | &\w{1,32}= ) [!-~] )++ ) )""",
    _FLAGS | re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?i)\[masked\]|\$[{(]|\$[A-Z_]+$|[<{]|%[\w(]+[%)]|[*x.]+$|your[ _-]|~?/|https?://")
_EXPRESSION = re.compile(r"[!(\[*&-]*[A-Za-z_$][\w$]*(?:[(\[<]|\??\.[A-Za-z_]|->|::)|[(\[|>]", re.ASCII)
_NAME = re.compile(r"[A-Za-z_]+[)\]}?.:]*")
_TYPE_OR_NOTHING = re.compile(r"(?i)pass|pwd|secret|^(str|string|text|bytes|bool|boolean|none|null|nil|true|false)\b")


def mask_credentials(text: str) -> str:
    """Masks API keys, tokens, private keys, and passwords in URLs and assignments. Code, hashes and ids stay."""
    for pattern in _BY_SHAPE:
        text = pattern.sub(lambda match: _hide(match, "secret"), text)
    return _ASSIGNMENT.sub(_hide_assigned, text)


def _hide(match: re.Match[str], group: str) -> str:
    return match.string[match.start() : match.start(group)] + MASK + match.string[match.end(group) : match.end()]


def _hide_assigned(match: re.Match[str]) -> str:
    group = "quoted" if match["quoted"] else "bare"
    return _hide(match, group) if _is_secret(match[group], match) else match[0]


def _is_secret(value: str, match: re.Match[str]) -> bool:
    if _PLACEHOLDER.match(value) or (match["bare"] and _EXPRESSION.match(value)):
        return False
    if not match["password"]:  # `token` and `key` have everyday meanings, so the value must look made up
        is_environment = match["name"].isupper() and match["sign"] == "="
        return len(value) >= 8 and " " not in value and (is_environment or _looks_random(value))
    if match["quoted"]:
        return not value.startswith((" ", ")", ","))  # else the quote closed a string, as in `input("Password: ")`
    if not _NAME.fullmatch(value):
        return len(value) >= 4
    # A plain word is a password in a configuration file, and a variable or a type in code.
    ends_line = match.string[match.end() : match.end() + 1] not in (",", ";") and value[-1].isalpha()
    is_setting = match["sign"] in (None, "=", ": ") or not match["name"].isascii()
    return ends_line and is_setting and len(value) >= 4 and not _TYPE_OR_NOTHING.search(value)


def _looks_random(value: str) -> bool:
    capitals = sum(map(str.isupper, value))
    return any(map(str.isdigit, value)) or (len(value) >= 20 and len(value) / 4 < capitals < len(value) * 3 / 4)
