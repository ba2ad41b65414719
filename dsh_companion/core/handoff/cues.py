"""How much a sentence sounds like an instruction that is meant to last.

Each row is one way of speaking, with its weight, in English and in Chinese. A sentence scores the sum of the rows
that it fits. Tune these only on the tuning sets in tests/core/handoff/rule_sets/.
"""

import re
from functools import cache

LIKELY = 2.0
"""From this score on, a sentence is listed as a standing instruction."""

_CLAUSE = r"(?:^|[,;:(—–-] ?|\b(?:and|but|so|please|just|also|oh|btw) )"
_ZH_CLAUSE = r"(?:^|[，,；;：:、 ])"

# fmt: off
_ROWS: tuple[tuple[float, str, str], ...] = (
    # It says that it lasts.
    (4, r"from (?:now|here|today|this point)|going forward|in (?:the )?future|henceforth|next time|at all times"
        r"|for the (?:rest|whole|entire|record)|until (?:i|we|further)|by default|every time|each time|whenever"
        r"|any ?more|ever again|(?:that|this|it) again|throughout|whatever you do|no matter|under no|no exceptions"
        r"|as we (?:go|get|add)|(?:the )?(?:others|other \w+|rest) (?:too|as well)|same (?:goes|for)"
        r"|(?:for|in) general",
        r"(?<![\u4e00-\u9fff]{2})以后|以后[都别不要请就也再]|今后|往后|从现在|从今|后续|接下来[都的所]|之后[都所]"
        r"|下次|下回"
        r"|下不为例|每次|每回|回回|始终|永远|一律|全程|任何时候|无论|不管|默认|长期|即日起|(?:后面|其[他它余]|剩下)的?.{0,6}[也都]"),
    # It calls itself a rule, or asks to be remembered.
    (3, r"remember|(?:keep|bear)\b.{0,12} in mind|rules?|polic(?:y|ies)|conventions?|house style|guidelines?"
        r"|constraints?|requirements?|important|non-negotiable|for (?:future )?reference|scratch (?:that|what)",
        r"记住|记得|切记|牢记|记着|别忘|规矩|规则|规范|规定|约定|原则|铁律|红线|底线|惯例|要求|注意|重要|强调"),
    # It forbids.
    (3, _CLAUSE + r"(?:never|don'?t|do not|avoid|stop \w+ing|quit \w+ing|no (?!idea|luck|prob|worr|thanks)\w+|nothing)"
        r"|(?:must|should|shall|may|can|will|we|you) ?(?:not|n't|never) |forbidden|prohibited|banned|not allowed"
        r"|off.limits|read.only|frozen|hands off|leave\b.{1,50}\b(?:alone|untouched|as is)|stay (?:out|away)|nowhere",
        r"不要|(?<![分特区类级性个识差告辨错])别(?![的人名处])|不准(?![确。，]|$)|不许|不得|不可以|不允许|禁止|严禁|禁用|勿|千万|绝不"
        r"|绝对不"
        r"|避免|杜绝|只读|(?<!能)不能[动改碰删用有出直提]|少[说用写来]|不[加用写动碰改]就不"),
    # It obliges.
    (2.5, _CLAUSE + r"(?:always|only (?:use|ever|\w+ (?:when|if|after))|stick (?:to|with)|keep|treat|follow|prefer)"
          r"|(?:you|we|i|should) always|must|mandatory|required|ha(?:s|ve) to",
          r"必须|务必|一定|统一|只[能用准许要改]|都[要得用必按走写放别不]|保持|坚持|遵守|遵循|为准|优先|尽量|尽可能"
          r"|兼容"),
    # It gives a word a meaning.
    (2.5, r"(?:i|we) (?:say|mean|call)|means|stands for|counts as|(?:is|are) called",
          r"意思是|指的?是|[我们]说的?[“「]|叫做|才算|算作|口径|单位是"),
    # It states a taste.
    (2.5, r"i(?:'d| would)?(?: \w+)? (?:prefer|rather|like|hate|dislike|can'?t stand)"
          r"|i (?:don'?t|do not|never) (?:want|like)"
          r"|my preference|not a fan|drives me|annoy\w*|pet peeve|call me|(?:less|fewer) \w+, more",
          r"喜欢|习惯|讨厌|偏好|倾向|受不了|不想|不希望|我希望|反感|烦|叫我|宁可|宁愿"),
    # It says who decides, or who does what.
    (2.5, r"(?:ask|check with|tell|warn|ping|consult|confirm with) (?:me|us)|let me (?:know|review|see|decide)"
          r"|my (?:approval|permission|ok|go.ahead|sign.off)|without (?:asking|telling|my)|heads.up|myself"
          r"|i'll (?:do|handle)"
          r"|owned by|belongs? to|(?:another|other) team",
          r"问我|[跟和向]我(?:说|确认|商量|打)|告诉我|给我看|我(?:同意|确认|批准|点头|自己|来)|经过我|通知我|提前"
          r"|别的组|负责|维护"),
    # It is about the way we talk.
    (2, r"(?:answer|reply|respond|speak|talk|write|explain)\w*\b.{0,25}\b(?:english|chinese|brief\w*|short|concise\w*"
        r"|plain)"
        r"|your (?:answers|replies|responses|messages)|concise|verbose|emojis?|jargon|spelling|tone",
        r"中文|英文|英语|回答|回复|废话|简洁|简短|语气|表情|术语"),
    # It speaks of how things are done here.
    (2, r"we(?: \w+)? (?:use|don'?t|support|follow|prefer|target|run|deploy|keep|write|ship|indent|call|name)"
        r"|we(?:'re| are) "
        r"|(?:around |team |people )?here\b[,.]|(?:this|our|the) (?:repo|project|codebase|team|company)",
        r"我们|咱们|团队|公司|组里|这个项目|本项目|项目里|这边"),
    # It speaks of all things of a kind.
    (1.5, r"all|every\w*|each|any(?:thing|where|one)?|everywhere|ever",
          r"所有|全部|任何|凡|每|涉及|都|一切|但凡|只要"),
    # It sets a condition or an order of work.
    (1.5, r"before(?:hand)?|unless|after (?:you|every|each|any)|" + _CLAUSE + r"(?:if|when|once) |first[,.]|make sure"
          r"|ensure",
          r"之前|前先|前[要都请记]|除非|如果|要是|的话|遇到|拿不准|不确定|[改写做跑]完|确保"),
    # It chooses one way over another, or sets a limit.
    (2, r"instead of|rather than|, not |at (?:most|least)|no (?:more|longer) than|(?:under|over|past|below) \d+"
        r"|enough|plenty|no need|don'?t bother|(?:want|need|expect) you to|careful|" + _CLAUSE + "use ",
        r"而不是|而非|就算了|最多|至少|不超过|以内|上限|不必|无需|不需要|小心|请用|改用|说过|就够|足够|只[收认看留]"),
    # It says how a thing is done, or where it goes.
    (1.5, r"max(?:imum)?|limit|stays?|lives? in|go(?:es)? (?:through|in|into|under|to)|(?:start|end)s? with|only"
          r"|never|always|nobody|told you|(?:is|are) to be|needs? to|gets? (?:an?|\w+ed)|^just",
          r"就行|就好|即可|不能|不了|不用|放在|放到|写成|写[“「]|[按照].{1,12}[算来]|一直|从不|(?<![觉记懂值显])得[配加写带有先过]|"
          + _ZH_CLAUSE + r".{0,8}[用走]"),
    # It is said in passing.
    (1.5, r"by the way|btw|fyi|p\.?s\.?|just so you know|oh,? and|one (?:more )?thing|note|sadly|unfortunately",
          r"顺便说|顺便提|对了|另外|还有|提醒|说一[句下声]|补充"),
    # Its subject is one that rules are often about.
    (1, r"commits?|branch(?:es)?|\w*-?push\w*|merg\w+|prs?|deploy\w*|prod(?:uction)?|staging|dependenc\w+|librar\w+"
        r"|comments"
        r"|tests|indent\w*|tabs|nam(?:es|ing)|style|format|secrets|passwords?|licen[sc]e|dates|ports?|ci|functions"
        r"|logs",
        r"提交|分支|推送|合并|上线|发布|部署|生产|线上|依赖|第三方|注释|缩进|命名|起名|风格|格式|密[码钥]|端口|文案"
        r"|客户|老板|版本"),
    # It gives a reason, or is about people.
    (0.75, r"because|since|so|otherwise|our|my|i'm|i am|please", r"因为|所以|否则|不然|免得|以免|毕竟|请"),
    # It speaks of kinds of things, with no word that points at one.
    (0.5, r"^(?!.*\b(?:the|this|that|it|these|those|them)\b)\S+ \S+ .*", r"^(?!.*[了这那吧吗呢下个]).{5}"),
    # Its subject is a plural without an article, as in "Relays need a pause", or it denies a habit.
    (1, _CLAUSE + r"(?:[a-z]+ )?(?!this|its|yes|does|was|has|thanks)[a-z]{2,}[^\Wsu']s (?!the |an? |of |from )[a-z]+"
        r"|(?:doesn'?t|don'?t) (?:leave|go|get)|belongs?|reserved|throughout|whatever",
        r"(?<![要是对行会能])不(?![对行是了到见出够明错知太懂上同一稳应会])|[这那][种类]|以[上下外]|之类|为主"),
    # It is a plain statement about a kind of thing.
    (0.5, r"are|should|needs?|gets?|\w{3,}s (?:is|as|in|go)", r"应该|需要|要|得|是"),
    # Against: it is for this once.
    (-1.5, r"for now|this time|this once|right now|just now|today|for the moment"
           r"|don'?t (?:worry|know|understand|see|get)|never ?mind",
           r"这次|本次|暂时|先不|今天|刚才|刚刚|现在(?!开始|起)|不知道|一下"),
    # Against: it orders one piece of work. Any word before an article or a pronoun is taken for a verb.
    (-1, r"^(?:(?:now|ok|okay|yes|then|next|please|can you|could you|let's),? )*(?:add|fix|create|implement|show|run"
         r"|make(?! sure)|write|update|rename|move|delete|remove|look|find|try|refactor|check|build|change|explain"
         r"|set up|start|go on|go ahead|continue"
         r"|(?!keep|leave|never|always|once|when|for)\w+ (?:\w\w |out |back )?(?:the|an?|it|that|this|them|those|me))",
         r"^(?:请|那就?|再|先)?(?:帮我|帮忙|把|给|看|修|跑|生成|实现|继续|重新|解释|删|去掉|统计)"
         r"|[加写做建换提补取开列画搭]一?[个条段份版]|[看做查改调试]下|[改换翻拆合调挪移][成到]|吧|(.)一?\1[。！]?$"),
    # Against: it is about one thing at hand.
    (-0.5, r"^(?:all )?(?:the|this|that|it|there|i)|\d\d+", r"了(?:$|[，。！])|[这那][个张条里段]|上[次个周]|\d\d"),
    # Against: it reports a fault.
    (-1, r"errors?|fail\w+|broken|crash\w*|wrong|bug|doesn'?t|didn'?t|isn'?t|still|keeps|same error",
         r"报错|失败|崩|挂了|不对|还是|不行|没反应|不出来|打不开|异常|看不[见到]|收不到|没变|反映"),
    # Against: it tells what happened, or guesses.
    (-1, r"was|were|went|got|happened|i (?:think|doubt|see|saw|keep|guess|have)|must (?:have|be something)"
         r"|seems?|maybe",
         r"我觉得|好像|估计|可能|肯定是|都会|总是|老是|[昨前]天"),
    # Against: it asks.
    (-1.5, r"^(?:why|what|how|where|which|who|is|are|does|did|do (?:we|you|i))\b|\?$",
           r"为什么|为啥|怎么|是不是|有没有|能不能|会不会|干嘛|什么|哪|[吗呢？]"),
)
# fmt: on


def rule_score(sentence: str) -> float:
    text = sentence.lower().replace("’", "'")
    chinese = not text.isascii() and _HAN.search(text)
    # An English word or two in a Chinese sentence is a name, and no cue.
    english = not chinese or _ENGLISH_PHRASE.search(text)
    return sum(
        weight for weight, en, zh in _patterns() if (chinese and zh.search(text)) or (english and en.search(text))
    )


_HAN = re.compile(r"[\u4e00-\u9fff]")
_ENGLISH_PHRASE = re.compile(r"[a-z']+ [a-z']+ [a-z']")


@cache
def _patterns() -> list[tuple[float, re.Pattern[str], re.Pattern[str]]]:
    edge = r"(?:\b|(?<=\W)|(?=\W))"
    return [(weight, re.compile(rf"{edge}(?:{en}){edge}", re.ASCII), re.compile(zh)) for weight, en, zh in _ROWS]
