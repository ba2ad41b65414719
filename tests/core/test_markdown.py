import re

import pytest

from dsh_companion.core import markdown
from dsh_companion.core.markdown import code_html, code_style, markdown_html


@pytest.mark.parametrize(
    "text",
    [
        "<img src=x onerror=alert(1)> List<T>",
        "![logo](/etc/logo.png)",
        "[click](javascript:alert(1)) [open](file:///etc/passwd) [near](../x) <data:text/html,x>",
        '```"><script>\n</pre><script>alert(1)</script>\n```',
        "```html\n</pre><script>alert(1)</script>\n```",
    ],
)
def test_log_text_makes_no_tag_that_runs_or_loads(text):
    assert set(re.findall(r"<(\w+)", markdown_html(text))) <= {"p", "pre", "span"}


def test_tables_links_and_chinese_emphasis():
    html = markdown_html("**注意：**这是 [文档](https://example.org)\n\n| a |\n|---|\n| 1 |")
    assert "<strong>注意：</strong>" in html
    assert '<a href="https://example.org">' in html
    assert "<td>1</td>" in html


def test_code_is_coloured_in_light_and_dark():
    assert '<span class="k">def</span>' in markdown_html("```Python\ndef f(): pass\n```")
    light, dark = (re.search(r"\.k \{(.*)\}", code_style(dark))[1] for dark in (False, True))
    assert light != dark


def test_long_text_is_shown_whole_but_plain():
    code = "x = 1\n" * markdown.MAX_HIGHLIGHTED_CHARACTERS
    assert code_html(code, "python") == f'<pre class="code">{code[:-1]}</pre>'
    assert markdown_html("**a** <b>" * markdown.MAX_MARKDOWN_CHARACTERS).startswith('<pre class="code">**a** &lt;b&gt;')
