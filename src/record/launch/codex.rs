//! Codex calls its model over a WebSocket, which we cannot read, unless its provider says otherwise.
//! So the provider in its settings is overridden with `-c`, and pointed at the proxy.

use std::ffi::OsString;
use std::path::Path;

use toml::{Table, Value};

use super::{Plan, known_service, settings_folder, variable};
use crate::record::address::{BaseUrl, TOKEN_HEADER, TOKEN_IN_HEADER};
use crate::record::proxy::{Choice, Detour, Route};
use crate::text::read_file;

const TOKEN_VARIABLE: &str = "PROMPTSCOPE_RECORD_TOKEN";
/// The built-in provider cannot be changed, so one of this name stands in for it.
const STAND_IN: &str = "promptscope";
/// Codex sends this header when it is signed in with ChatGPT, whose calls have another address.
const CHATGPT_HEADER: &str = "chatgpt-account-id";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";

/// `program` is the place of `codex` in the command.
pub fn prepare(plan: &mut Plan, program: usize) {
    let arguments = Arguments::of(&plan.launch.command, program);
    let settings = Settings::load(&arguments);
    let provider = settings.text(&["model_provider"]).unwrap_or("openai");
    let overrides = match provider {
        _ if arguments.uses_local_model || project_names_provider() => None,
        "openai" => stand_in(plan, &settings),
        own => redirect(plan, &settings, own),
    };
    let Some(overrides) = overrides else {
        let advice =
            "define its provider, with a base_url, under [model_providers] in your own config.toml";
        plan.caution(format!(
            "Codex may not be recorded, since its address is not known; {advice}"
        ));
        return;
    };
    plan.set(TOKEN_VARIABLE, plan.entrance.token());
    let words = overrides
        .into_iter()
        .flat_map(|setting| ["-c".into(), setting.into()]);
    plan.insert_arguments(arguments.after_overrides, words);
}

/// Whether a project's settings name a provider. Codex obeys them only if the user trusts the
/// project, so we cannot tell which address it will use.
fn project_names_provider() -> bool {
    let own = settings_folder("CODEX_HOME", ".codex").canonicalize().ok();
    let here = std::env::current_dir().unwrap_or_default();
    let names_one = |settings: Table| {
        let keys = ["model_provider", "model_providers", "openai_base_url"];
        keys.iter().any(|key| settings.contains_key(*key))
    };
    here.ancestors()
        .filter_map(|folder| folder.join(".codex").canonicalize().ok())
        .filter(|folder| Some(folder) != own.as_ref())
        .filter_map(|folder| read_settings(&folder.join("config.toml")))
        .any(names_one)
}

fn read_settings(path: &Path) -> Option<Table> {
    read_file(path).ok()?.parse().ok()
}

/// The overrides for OpenAI's own provider, with an API key or a ChatGPT sign-in.
fn stand_in(plan: &mut Plan, settings: &Settings) -> Option<Vec<String>> {
    let openai = known_service("openai");
    let mut route = Route::default();
    let url = match settings.text(&["openai_base_url"]) {
        Some(configured) => BaseUrl::parse(configured)?,
        None => {
            let url = BaseUrl::parse(&variable("OPENAI_BASE_URL").or(openai.url.clone())?)?;
            route.detour = Some(Detour {
                header: CHATGPT_HEADER,
                base: url.rest.clone(),
                url: CHATGPT_URL,
            });
            url
        }
    };
    let table = format!("model_providers.{STAND_IN}");
    let mut overrides = vec![
        format!("model_provider=\"{STAND_IN}\""),
        // Codex knows by this name that it may use all that OpenAI's API offers.
        format!("{table}.name=\"OpenAI\""),
        format!("{table}.requires_openai_auth=true"),
        format!("{table}.env_http_headers.OpenAI-Organization=\"OPENAI_ORGANIZATION\""),
        format!("{table}.env_http_headers.OpenAI-Project=\"OPENAI_PROJECT\""),
    ];
    overrides.extend(through_proxy(plan, STAND_IN, url, route)?);
    Some(overrides)
}

/// The overrides for a provider that the user has defined.
fn redirect(plan: &mut Plan, settings: &Settings, provider: &str) -> Option<Vec<String>> {
    let configured = settings.text(&["model_providers", provider, "base_url"])?;
    let url = BaseUrl::parse(configured)?;
    through_proxy(plan, provider, url, Route::default())
}

/// Other users can read a command line, so it holds neither our token nor a login.
fn through_proxy(
    plan: &mut Plan,
    provider: &str,
    mut url: BaseUrl,
    mut route: Route,
) -> Option<Vec<String>> {
    if let Some(upstream) = plan.upstreams.url_for(known_service("openai")) {
        url = upstream;
        route.choice = Choice::Url;
        route.detour = None;
    }
    if !url.login.is_empty() {
        return None;
    }
    let local = Value::from(plan.add_route(&url, route, TOKEN_IN_HEADER));
    let table = format!("model_providers.{provider}");
    Some(vec![
        format!("{table}.base_url={local}"),
        format!("{table}.supports_websockets=false"),
        format!("{table}.env_http_headers.{TOKEN_HEADER}=\"{TOKEN_VARIABLE}\""),
    ])
}

/// What the user's command says about the provider.
#[derive(Default)]
struct Arguments {
    overrides: Vec<String>,
    profile: Option<String>,
    uses_local_model: bool,
    /// Where our overrides go. They must follow the user's, and stand under the same subcommand.
    after_overrides: usize,
}

impl Arguments {
    fn of(command: &[OsString], program: usize) -> Arguments {
        let mut arguments = Arguments {
            after_overrides: program + 1,
            ..Arguments::default()
        };
        let mut words = command
            .iter()
            .map(|word| word.to_string_lossy())
            .skip(program + 1);
        while let Some(word) = words.next() {
            let (option, attached) = split_option(&word);
            let mut value = || {
                attached
                    .map(str::to_owned)
                    .or_else(|| Some(words.next()?.into()))
            };
            match option {
                "--" => break,
                "--oss" => arguments.uses_local_model = true,
                "-p" | "--profile" => arguments.profile = value(),
                "-c" | "--config" => {
                    arguments.overrides.extend(value());
                    arguments.after_overrides = command.len() - words.len();
                }
                _ => {}
            }
        }
        arguments
    }
}

/// An option and the value that is joined to it, as in `--profile=work` or `-pwork`.
fn split_option(word: &str) -> (&str, Option<&str>) {
    if word.starts_with("--") {
        return match word.split_once('=') {
            Some((option, value)) => (option, Some(value)),
            None => (word, None),
        };
    }
    match word.split_at_checked(2) {
        Some((option, value)) if !value.is_empty() => (option, Some(value.trim_start_matches('='))),
        _ => (word, None),
    }
}

/// The layers of Codex's settings. A later one wins.
struct Settings(Vec<Table>);

impl Settings {
    fn load(arguments: &Arguments) -> Settings {
        let home = settings_folder("CODEX_HOME", ".codex");
        let files = ["/etc/codex/config.toml".into(), home.join("config.toml")];
        let mut settings = Settings(
            files
                .iter()
                .filter_map(|file| read_settings(file))
                .collect(),
        );

        // A profile is a table in older releases, and a file in newer ones.
        if let Some(name) = arguments.profile.as_deref().or(settings.text(&["profile"])) {
            let table = settings
                .get(&["profiles", name])
                .and_then(Value::as_table)
                .cloned();
            let file = read_settings(&home.join(format!("{name}.config.toml")));
            settings.0.extend([table, file].into_iter().flatten());
        }
        let overrides = arguments.overrides.iter();
        settings
            .0
            .extend(overrides.filter_map(|text| parse_override(text)));
        settings
    }

    fn get(&self, path: &[&str]) -> Option<&Value> {
        let (first, rest) = path.split_first()?;
        let mut layers = self.0.iter().rev();
        layers.find_map(|layer| {
            rest.iter()
                .try_fold(layer.get(*first)?, |value, key| value.get(key))
        })
    }

    fn text(&self, path: &[&str]) -> Option<&str> {
        self.get(path)?.as_str()
    }
}

/// `KEY=VALUE`, where a value that is not TOML is a string.
fn parse_override(text: &str) -> Option<Table> {
    let (key, value) = text.split_once('=')?;
    let as_string = || format!("{key}={}", Value::from(value.trim())).parse().ok();
    text.parse().ok().or_else(as_string)
}
