import pytest

from dsh_companion.core.masking import MASK, mask_credentials

HEX = "0f3a9c41d27b4e6f8a5c3b2d1e0f9a8b"
BASE64 = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj"
MADE_UP = "Zx81kQpLm3Vt7RbN0aYc"
PLACES = (
    *("mysql -u root -p{} shop", "sshpass -p {} ssh x", "redis-cli -a {}", "docker login -u me -p {}"),
    *("Cookie: sid={}", "Authorization: {}", "https://{}@example.org/a.git", "root:{}@tcp(db:3306)/shop"),
    *("https://example.org/services/T00/B00/{}", "https://example.org/open-apis/bot/v2/hook/{}"),
    *('os.environ["API_KEY"] = "{}"', 'os.getenv("API_KEY", "{}")', 'api_key: str = "{}"', "password = b'{}'"),
    *('setx API_KEY "{}"', "ENV API_KEY {}", "SECRET_KEY_BASE={}", "--client-secret {}", "requirepass {}"),
    *('<add key="ApiKey" value="{}" />', "- name: DB_PASSWORD\n  value: {}", '"auth": "{}"', "client-key-data: {}"),
    *("CREATE USER a IDENTIFIED BY '{}';", "login me password {}", "| password | {} |", "账号 admin 密码 {}"),
)


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("use {} here", f"sk-{HEX}"),
        ("我的密钥是{}请保存", f"sk-{HEX}"),
        ("用{}试试", "ghp_" + "a1B2" * 9),
        ('"first\\n{}"', f"sk-ant-api03-{HEX}"),
        ("id {}.", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("cookie {};", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxMjM0In0.c2lnbmF0dXJl"),
        ("postgres://admin:{}@db.example/shop", "p@ss:word"),
        ("redis://:{}@localhost", "hunter"),
        ("-H 'Authorization: Bearer {}'", HEX),
        ("Authorization: Basic {}", "dXNlcjpwYXNz"),
        ("curl -s -u admin:{} example.org", "hunter"),
        ("DB_PASSWORD={}\nDEBUG=1", "hunter"),
        ("export JWT_SECRET={}", "keyboardcat"),
        ("  password: {}\n", "correcthorse"),
        ('password = "{}"', "two words"),
        ('{{\\"password\\":\\"{}\\"}}', "hunter"),
        ('{{"apiKey": "{}"}}', HEX),
        ("AWS_SECRET_ACCESS_KEY={}", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"),
        ("http://127.0.0.1:3080/?token={}&page=2", HEX),
        ("数据库密码：{}，别外传", "Abc@1234"),
        ("密码是{}。", "hunter"),
        ("login --password {} now", "hunter2"),
        ("**Password:** {}", "hunter22"),
        *((template, MADE_UP) for template in PLACES),
        ("İİİ password={}", "hunter2"),
        ("DB_PASSWORD_PROD={}", "hunter2024"),
        ("<password>{}</password>", "hunter"),
        ("AWS_SECRET_ACCESS_KEY={}", f"/{MADE_UP}+abc"),
        ("/bot123456789:{}/getMe", f"AA{HEX}z"),
        ("-----BEGIN PRIVATE KEY-----\n{}-----END PRIVATE KEY-----", f"{BASE64}\n{BASE64}\nAB==\n"),
        ("1: -----BEGIN RSA PRIVATE KEY-----\n2: {}\n(cut short)", f"{BASE64}\n3: {BASE64}"),
    ],
)
def test_only_the_credential_is_masked(template, secret):
    masked = mask_credentials(template.format(secret))
    assert masked == template.format(MASK)
    assert mask_credentials(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}12345678, sha256:{HEX}{HEX}",
        "session-123e4567-e89b-12d3-a456-426614174000",
        "task-runner-with-a-long-name-2024 and sk-learn-is-a-library-for-python",
        "password = getpass()",
        'password = input("Password: ")',
        "def login(password: str, token: Token) -> None:",
        "connect(password=password, api_key=settings.api_key2)",
        'api_key = os.environ["API_KEY"]',
        "if token == other_token2: max_tokens = 100000000",
        'token = "identifier"',
        "PASSWORD=${DB_PASSWORD} API_KEY=<your key> PWD=/srv/shop",
        "Authorization: Bearer YOUR_TOKEN, the bearer of news",
        "https://example.org:8080/a@b and git@example.org:shop.git",
        'const STORAGE_KEY = "shop.keybindings.v1"; x = {password: void 0}',
        '<li key={item.id}> key: "row-12", token_count: 12345678, password_file: /run/secrets/db1',
        "mysql -u root -p shop; mkdir -p a1/b2; token = base64ToUint8Array2(text)",
        "10 tests pass in 2024, author: someone123, the password field",
        "The password is required. 密码是必填项。",
        'pem.startswith("-----BEGIN PRIVATE KEY-----") and pem.endswith("-----END PRIVATE KEY-----")',
    ],
)
def test_ordinary_text_stays(text):
    assert mask_credentials(text) == text


@pytest.mark.parametrize(
    "piece",
    [
        "eyJa",
        "sk-",
        "://a:",
        "token=",
        "token='",
        "-----BEGIN PRIVATE KEY-----",
        "a",
        " ",
        "key_",
        "mysql ",
        "a:",
        "a.",
    ],
)
def test_a_megabyte_of_near_misses_ends(piece):
    assert mask_credentials(piece * (1_000_000 // len(piece)) + f"\nsk-{HEX}").endswith(MASK)
