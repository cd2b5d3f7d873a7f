use crate::{seeded, strings};
use lastgasp_report::redact::{credentials, masked_arguments};
use proptest::prelude::*;

#[test]
fn labelled_credentials_are_masked() {
    for masked in [
        "tool --password *** --verbose",
        "tool --api-key=*** x",
        "sh -c 'DB_PASSWORD=*** ./run'",
        "postgres://app:***@db:5432/main",
        "app:***@db",
        "https://***:@host/simple",
        "https://***:x-oauth-basic@host/repo",
        "https://host/x?a=1&access_token=***&b=2",
        "Authorization: Bearer ***",
        "curl -H 'Authorization: Basic ***' host",
        "X-Api-Key: ***",
        "Incorrect API key provided: ***",
        "bad API key: ***",
        "DRIVER={x};UID=sa;PWD=***;APP=etl",
        "tool --pass-phrase *** --verbose",
        "login failed, password: ***",
        "password = ***",
        "api_key = \"***\"; crash();",
        "client = Client(authToken='***', retries=3)",
        "char password[] = \"***\";",
        "const SECRET: &str = \"***\";",
        "token: str = b'***'",
        "os.environ[\"HF_TOKEN\"] = \"***\"",
        "setenv(\"AWS_SECRET_ACCESS_KEY\", \"***\", 1);",
        "{\"password\": \"***\", \"user\": \"ada\"}",
        "Dict(\"token\" => \"***\")",
        "#define API_KEY \"***\"",
        "Assertion `strcmp(passwd, \"***\") == 0' failed.",
    ] {
        assert_eq!(credentials(&masked.replace("***", "hunter2")), masked);
    }
    assert_eq!(credentials(r#"password = "two \" words""#), r#"password = "***""#);
    assert_eq!(credentials(r#"get(url, auth=("ada", "hunter2"))"#), "get(url, auth=(***))");
    assert_eq!(credentials("mysql://app:p@ss/w0rd@db"), "mysql://app:***@db");
}

#[test]
fn keys_are_masked_by_their_shape() {
    let body = "A1b2C3d4E5f6G7h8J9k0";
    for prefix in ["AKIA", "ghp_", "hf_", "sk-proj-", "xoxb-12-", "eyJ0.e30.", "glpat-"] {
        assert_eq!(credentials(&format!("bad key '{prefix}{body}' given")), "bad key '***' given");
        assert_eq!(credentials(&format!("-k{body}-{prefix}{body}")), format!("-k{body}-***"));
    }
    assert_eq!(credentials(&format!("https://{body}@host/repo")), "https://***@host/repo");
    assert_eq!(credentials("-----BEGIN RSA PRIVATE KEY-----\nMIIE"), "-----BEGIN RSA PRIVATE KEY-----***");
}

#[test]
fn ordinary_text_is_left_alone() {
    for text in [
        "token = next_token(parser);",
        "if (token == NULL) return Token::End;",
        "Null pointer: `token` is NULL in parse (lexer.c:12).",
        "sorted(rows, key=len)",
        "generate(max_tokens=200, tokenizer='gpt2', token=None)",
        "load(token, mode=\"r\")",
        "--password-file /run/secrets/db",
        "hf_hub_download_with_retries(task-runner-for-the-night)",
        "call std::terminate()@plt",
        "ssh://git@host:22/repo and git@host:repo and http://host:80/@scope",
        "bypass=1 PWD=/home/ada",
        "free(): invalid pointer",
    ] {
        assert_eq!(credentials(text), text);
    }
}

#[test]
fn arguments_are_masked_whole() {
    let given =
        ["tool", "--password", "two words", "--token=a b", "-u", "ada:pw", "db.secret=x y", "--auth", "--lr", "1"];
    let masked = ["tool", "--password", "***", "--token=***", "-u", "ada:***", "db.secret=***", "--auth", "--lr", "1"];
    assert_eq!(masked_arguments(&strings(&given)), masked);
}

const PARTS: &[&str] =
    &["token", "--key", "Bearer", "sk-", "://", "=", ":", " ", "\"", "'", "\\", "@", "?", "é", "a", "1", "-", ", "];

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn masking_only_removes(parts in prop::collection::vec(prop::sample::select(PARTS), 0..12)) {
        let text = parts.concat();
        let mut rest = text.chars();
        prop_assert!(credentials(&text).replace("***", "").chars().all(|kept| rest.any(|it| it == kept)));
    }
}
