use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn key(ending: &str) -> String {
    format!("sk-{}{ending}", "made0up1".repeat(4))
}

fn redacted(mut value: Value) -> Value {
    let mut redactor = Redactor::default();
    redactor.learn_json(&value);
    redactor.json(&mut value);
    value
}

#[test]
fn numbers_and_halves_go_but_a_plain_word_does_not_spread() {
    let key = key("");
    let (start, end) = key.split_at(12);
    let before = json!([{"password": 84736251}, key, format!("a {start}"), format!("{end} b")]);
    let after = json!([{"password": MARK}, MARK, "a [redacted]", "[redacted] b"]);
    assert_eq!(redacted(before), after);
    assert_eq!(
        redacted(json!(["pwd='administrator'", "Ask the administrator"])),
        json!(["pwd='[redacted]'", "Ask the administrator"])
    );
}

#[test]
fn a_short_password_is_not_taken_out_of_a_longer_word() {
    assert_eq!(
        text("password: 'test123'; send test123, not test1234"),
        "password: '[redacted]'; send [redacted], not test1234"
    );
}

#[test]
fn a_path_loses_its_key_and_keeps_its_model() {
    let path = |key: &str| format!("/{key}/v1beta/models/gemini-2.5-flash:streamGenerateContent");
    assert_eq!(url_path(&path(&key(""))), path(MARK));
}

#[test]
fn only_the_headers_that_carry_credentials_go() {
    let call = |secret: &str| {
        let headers = json!({
            "X-Order": "ORD-10442", "X-Model": "gpt-4o-mini", "Idempotency-Key": "order-10442-a",
            "Content-Type": "application/json", "X-Shop-Auth": secret, "X-Functions-Key": secret,
        });
        let listed =
            json!([{"name": "X-Session", "value": secret}, {"name": "X-Id", "value": "ORD-10442"}]);
        json!({"model": "gpt-4o-mini", "text": "Where is ORD-10442?", "headers": headers, "extra_headers": listed,
            "authentication": {"type": "api_key", "key": secret}})
    };
    assert_eq!(redacted(call("madeup99")), call(MARK));
}

#[test]
fn a_schema_that_describes_secrets_stays() {
    let about = json!({"type": "object", "title": "RequestHeaders", "description": "Optional values to send"});
    let properties = json!({"headers": about, "password": about, "api_key": about});
    let schema = json!({"properties": properties, "required": ["password"]});
    assert_eq!(redacted(schema.clone()), schema);
}

#[test]
fn a_secret_known_by_its_field_also_goes_where_it_stands_alone() {
    let using = |secret: &str| {
        json!([
            {"text": format!("Log in with {secret}."), secret: 1, "password": {"value": secret}},
            {"name": "DB_PASSWORD", "value": secret},
        ])
    };
    assert_eq!(redacted(using("tr0ub4dor")), using(MARK));
}

#[test]
fn what_a_browser_types_into_a_password_field_is_a_password() {
    let typing = |field: &str, text: &str| json!({"selector": field, "text": text});
    for field in ["#password", "input[name='password']"] {
        assert_eq!(redacted(typing(field, "tr0ub4dor")), typing(field, MARK));
    }
    assert_eq!(
        redacted(typing("#search", "tr0ub4dor")),
        typing("#search", "tr0ub4dor")
    );
}

#[test]
fn what_holds_a_request_together_stays_even_if_it_was_used_as_a_password() {
    let request = |password: &str| {
        let call = json!({"type": "tool_use", "id": "toolu_sonnet-4", "name": "ask_sonnet-4", "input": {"password": password}});
        json!({"model": "claude-sonnet-4", "content": [call, {"tool_use_id": "toolu_sonnet-4", "for_sonnet-4": 1}]})
    };
    assert_eq!(redacted(request("sonnet-4")), request(MARK));
}

#[test]
fn a_text_file_in_base64_is_redacted_and_stays_a_file() {
    let request = |password: &str| {
        let data = STANDARD.encode(format!("DB_PASSWORD={password}\n"));
        let said = format!("Use {password} now.");
        json!([{"file_data": format!("data:text/plain;base64,{data}")}, {"data": data}, said])
    };
    assert_eq!(redacted(request("tr0ub4dor")), request(MARK));
}

#[test]
fn a_learnt_password_goes_however_it_is_coded_or_cut() {
    let mut redactor = Redactor::default();
    redactor.learn("\x1b[1mpassword\x1b[m=tr0ub!4dor");
    let file = STANDARD.encode(format!("{} tr0ub!4dor {}", "é".repeat(26), "b".repeat(60)));
    let wrapped = format!("{}\n{}\n{}", &file[..76], &file[76..152], &file[152..]);
    for (shown, clean) in [
        ("?a=tr0ub%214dor&b", "?a=[redacted]&b"),
        ("a tr\x1b[31m0ub\x1b[0m!4dor b", "a [redacted] b"),
        ("\"use tr0ub!4…\"", "\"use [redacted]…\""),
        ("after \"ub!4dor and\"", "after \"[redacted] and\""),
        (&wrapped, MARK),
    ] {
        assert_eq!(redactor.text(shown), clean);
    }
}

#[test]
fn two_fields_never_become_one() {
    let clean = redacted(json!({key("a"): 1, "between": 2, key("b"): 3}));
    assert_eq!(
        clean.to_string(),
        r#"{"[redacted]":1,"between":2,"[redacted] 3":3}"#
    );
}

#[test]
fn json_in_a_string_stays_json() {
    let clean = redacted(json!({"arguments": r#"{"password": 84736251, "user": "ada"}"#}));
    assert_eq!(
        clean["arguments"],
        r#"{"password":"[redacted]","user":"ada"}"#
    );
}

#[test]
fn the_lines_of_a_private_key_go_from_a_list_and_wherever_else_they_stand() {
    let line = "mAdE0uP1".repeat(8);
    let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
    let file = |line: &str| json!({"lines": [begin, line, end], "grep": format!("k.pem:2:{line}")});
    assert_eq!(redacted(file(&line)), file(MARK));
}

#[test]
fn each_credential_is_counted_once() {
    let redactor = Redactor::default();
    redactor.json(&mut json!([
        key("a"),
        key("a"),
        format!("and {}", key("b"))
    ]));
    assert_eq!(redactor.removed(), [2, 0]);
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn media_stays_whole_whatever_it_happens_to_spell(
        bytes in prop::collection::vec(any::<u8>(), 600..900),
        at in 100..700_usize,
        spelt in prop::sample::select(&["sig/", "key+", "/AKIAMADE0UP", "Auth/", "madeup99", "-sk-"]),
    ) {
        let engine = if spelt.contains('-') { URL_SAFE } else { STANDARD };
        let mut data = engine.encode(bytes);
        data.replace_range(at..at + spelt.len(), spelt);
        let url = format!("data:image/png;base64,{data}");
        let request = |password: &str| json!({
            "source": {"data": data},
            "image_url": {"url": url},
            "text": format!("![chart]({url})"),
            "output": json!({"screenshot": data}).to_string(),
            "password": password,
        });
        prop_assert_eq!(redacted(request("madeup99")), request(MARK));
    }

    #[test]
    fn a_private_key_goes_whatever_stands_round_its_lines(
        before in "[ -~\t→│]{0,40}",
        after in "[ \",+;|\r]{0,4}",
        bytes in prop::collection::vec(any::<u8>(), 48..400),
    ) {
        prop_assume!(!before.contains("-----"));
        let body: Vec<String> = bytes.chunks(48).map(|line| STANDARD.encode(line)).collect();
        let [begin, end] = ["BEGIN", "END"].map(|word| format!("-----{word} PRIVATE KEY-----"));
        let lines = [&begin].into_iter().chain(&body).chain([&end]);
        let shown: String = lines.map(|line| format!("{before}{line}{after}\n")).collect();
        prop_assert_eq!(text(&shown), format!("{before}{MARK}{after}\n"));
        prop_assert!(credentials(&shown).iter().any(|found| found.certain));
    }
}
